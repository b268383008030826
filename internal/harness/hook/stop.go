package hook

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/claude"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func listing(kind string, mail []bus.Message) string {
	lines := []string{fmt.Sprintf("## st2 inbox (%d %s)", len(mail), kind)}
	for _, m := range mail {
		lines = append(lines, fmt.Sprintf("- %s  %s  Subject: %s", m.Name,
			cmp.Or(bus.OneLine(m.From), "<unknown>"), cmp.Or(bus.OneLine(m.Subject), "(no subject)")))
	}
	return strings.Join(lines, "\n")
}

// announceNewMail keeps a Codex turn going for mail that the last run did not
// see. It goes by names, since synced mail arrives late under an old one.
func (a agent) announceNewMail() (string, error) {
	unread, err := a.Box.List(bus.Inbox, bus.HeaderOnly)
	if err != nil {
		return "", err
	}
	path := filepath.Join(a.directory.Scope.SupervisorDir(), "harnesses", fmt.Sprintf("announced-%x", sha256.Sum256([]byte(a.ID))))
	last, _ := os.ReadFile(path)
	seen := strings.Fields(string(last)) // In name order.
	var names []string
	var fresh []bus.Message
	for _, m := range unread {
		names = append(names, string(m.Name))
		if _, found := slices.BinarySearch(seen, string(m.Name)); !found {
			fresh = append(fresh, m)
		}
	}
	if !slices.ContainsFunc(fresh, bus.Message.Wakes) {
		return "", nil
	}
	// Unrecorded, the same mail would keep every turn from ending.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	if err := fsys.Replace(fsys.OS{}, path, []byte(strings.Join(names, "\n")), fsys.Write{Perm: 0o600}); err != nil {
		return "", err
	}
	reason, err := json.Marshal(listing("new", fresh) + "\n\nRead, handle and archive this mail before you stop.")
	return `{"decision":"block","reason":` + string(reason) + "}\n", err
}

func (a agent) stopFailure(event claude.Event) error {
	var err error
	if _, observed := a.Box.Observed(); observed { // No Stop follows.
		err = a.observe(bus.HarnessIdle, bus.AskNone)
	}
	if slices.Contains([]string{"max_output_tokens", "invalid_request", "model_not_found"}, event.Error) {
		return err
	}
	failure, presence := event.Failure(), bus.Away
	if failure.Kind == harness.LoggedOut {
		presence = bus.Offline
	}
	if a.Agent != nil {
		err = errors.Join(err, a.Box.SetPresence(presence))
	}
	if failure.Kind == harness.RateLimited {
		return err
	}
	subject := fmt.Sprintf("agent %s stopped: %.80s", a.ID, cmp.Or(bus.OneLine(event.Error), "unknown"))
	cause := harness.Masked(failure.Cause)
	fault := messages.Fault{FaultKey: a.stopKey(), Summary: subject, Cause: cause}
	var posted mailroom.Posted
	supervisor, mailErr := a.supervisor()
	if mailErr == nil {
		posted, mailErr = mailroom.Room{Directory: a.directory}.Send(a.Mailbox, supervisor, bus.Message{
			Subject: subject, Body: fmt.Sprintf("The provider ended a turn of %s, which is now %s.\n\n%s", a.Address, presence, cause),
		})
	}
	switch {
	case mailErr != nil: // The fault store finds somebody else to tell.
		return errors.Join(err, faults.Report(a.directory.Scope, fault))
	case a.Agent != nil && supervisor.Agent != nil:
		return errors.Join(err, faults.ReportMailed(a.directory.Scope, fault, supervisor.ID, posted.Name))
	}
	return err
}

func (a agent) stopKey() messages.FaultKey {
	return faults.Subject(a.directory.Scope, a.ID, "").Key(messages.TurnFailedKind)
}

func (a agent) endStop() { _ = faults.Resolve(a.directory.Scope, a.stopKey()) }

// supervisor resolves $ST_SUPERVISOR, which is the reference as it was declared.
func (a agent) supervisor() (directory.Mailbox, error) {
	ref := os.Getenv(spec.EnvSupervisor)
	if ref == "" {
		return directory.Mailbox{}, errors.New("the agent has no supervisor")
	}
	if a.Agent != nil && a.Agent.Supervisor == ref {
		if snapshot, err := a.directory.Snapshot(); err == nil {
			if self, err := snapshot.Fleet.ByID(a.ID); err == nil && snapshot.Fleet.Parent(self) != nil {
				return a.directory.Of(snapshot.Fleet.Parent(self)), nil
			}
		}
	}
	if m, err := a.directory.ByID(spec.AgentID(ref)); err == nil {
		return m, nil
	}
	return a.directory.ByAddress(ref)
}
