package docs

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/shellword"
)

// step is a command of a console block, and some of what it prints.
type step struct {
	command string
	shown   []*regexp.Regexp
}

func steps(page string) (all []step) {
	loosely := strings.NewReplacer("…", ".*", " ", " +")
	inside := false
	for line := range strings.SplitSeq(page, "\n") {
		switch command, typed := strings.CutPrefix(line, "$ "); {
		case strings.HasPrefix(line, "```"):
			inside = line == "```console"
		case inside && typed:
			all = append(all, step{command: command})
		case inside:
			last, words := &all[len(all)-1], strings.Join(strings.Fields(line), " ")
			last.shown = append(last.shown, regexp.MustCompile(loosely.Replace(regexp.QuoteMeta(words))))
		}
	}
	return all
}

// standIn only has to start. The tests of the real harnesses take the same commands to their end.
const standIn = "#!/bin/sh\n[ \"$1\" != --version ] || exec echo '2.1.358 (Claude Code)'\nexec cat\n"

func TestTheFirstFleetGuideWorksAsWritten(t *testing.T) { follow(t, steps(read(t, "first-fleet.md"))) }

func TestTheReadmeWorksAsWritten(t *testing.T) {
	page := read(t, "../README.md")
	_, declaration, _ := strings.Cut(page, "```kdl\n")
	declaration, _, _ = strings.Cut(declaration, "```")
	follow(t, slices.Concat([]step{{command: "cd ~/project"}}, steps(page), []step{
		{command: "st2 down"},
		{command: "cd ~/state/st2/default/catalog/agents/*"},
		{command: "mkdir reviewer && printf %s " + shellword.Quote(declaration) + " >reviewer/agent.kdl"},
		{command: "st2 validate --strict"},
	}))
}

func follow(t *testing.T, all []step) {
	if len(all) < 5 {
		t.Fatal("the page has no console block")
	}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	home := testkit.NewHome(t)
	home.Write("bin/claude", standIn)
	home.Run("sh", "-c", "chmod +x bin/claude && git init -qb main project && "+
		"git -C project -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m First")
	exports := "unset CATALOG\nPATH=~/bin:$PATH\n"
	for _, s := range all {
		if strings.HasPrefix(s.command, "export ") || strings.HasPrefix(s.command, "cd ") {
			exports += s.command + "\n"
		}
		// A reader is slower than st2, so a command is repeated until it prints what is shown.
		testkit.Eventually(t, "`"+s.command+"` prints what the guide shows", func() bool {
			out, err := home.Command("sh", "-c", exports+s.command).CombinedOutput()
			if err != nil && s.shown == nil {
				t.Fatalf("%s: %v\n%s", s.command, err, out)
			}
			for _, line := range s.shown {
				if !line.Match(out) {
					return false
				}
			}
			return err == nil
		})
	}
	testkit.Eventually(t, "nothing is left running", func() bool { return len(home.Processes()) == 0 })
}
