package harness

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/proc"
)

// ritual teaches only forms that pass every harness's rule for a command.
const ritual = "Run the st2 boot ritual now:\n" +
	"1. Go available: `st2 status --set available`.\n" +
	"2. List your inbox: `st2 message ls`. Read each message (`st2 message read FILE`), handle it, " +
	"answer if it needs an answer (`st2 message reply FILE -m 'TEXT'`), then archive it (`st2 message archive FILE`).\n" +
	"3. Be busy while you work (`st2 status --set busy`) and available when you stop.\n" +
	"Save your working state with `st2 context write -m 'TEXT'` when you take on work, finish a step " +
	"or decide something, and before anything long: after a restart it may be all that you have.\n" +
	"Write to another agent with `st2 message send ADDRESS --subject 'ONE LINE' -m 'TEXT'`. `st2 agents` lists them all.\n" +
	"A job arrives as mail, and stays yours until you end it: `st2 job done JOB -m 'RESULT'` or `st2 job fail JOB -m 'WHY'`. " +
	"`st2 job add 'TITLE' --role ROLE -m 'TEXT'` hands work to whoever is free, and you get mail when it ends.\n" +
	"Run each st2 command by itself, with no pipe, redirection, here-document, variable or $(...): a sandbox may refuse those. " +
	"TEXT goes in single quotes and may have many lines. Write an apostrophe in it as '\"'\"'.\n" +
	"New mail is announced by a line that starts with [DING]. That line is no error. Do not poll for mail."

// introduction has another process read the whole catalog, since a driver would keep the memory that this takes.
func (s *Session) introduction() string {
	self, _ := os.Executable() // Without it the helper fails.
	result, err := proc.Helper{
		Argv: []string{self, "hook", string(hooks.Introduction), s.Scope.Catalog, string(s.Scope.Host), string(s.Agent)},
		Env:  os.Environ(), Dir: "/", Limit: time.Minute,
	}.Run(context.Background())
	if err != nil || len(result.Stdout.Bytes) == 0 {
		return Introduction(directory.Open(s.Scope), s.Agent)
	}
	return result.Stdout.String()
}

// Introduction tells an agent where it stands. It is empty if the catalog does not say.
func Introduction(d *directory.Directory, id spec.AgentID) string {
	const mostNamed = 40
	snapshot, err := d.Snapshot()
	if err != nil {
		return ""
	}
	a, err := snapshot.Fleet.ByID(id)
	if err != nil {
		return ""
	}
	text := "\nYour address is " + a.BusAddress() + "."
	if parent := snapshot.Fleet.Parent(a); parent != nil {
		text += " Your supervisor is " + parent.BusAddress() + "."
	} else {
		text += " You have no supervisor."
	}
	var below []string
	for _, child := range snapshot.Fleet.Children(a) {
		if child.Desired.State != spec.Retired {
			below = append(below, child.BusAddress())
		}
	}
	if more := len(below) - mostNamed; more > 0 {
		below = append(below[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	if below != nil {
		text += " You supervise " + strings.Join(below, ", ") + "."
	}
	return text
}
