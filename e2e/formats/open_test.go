package formats

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/store"
)

func (f fixture) holds(text string, wants ...string) {
	f.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			f.t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func (f fixture) equal(what string, got, want any) {
	f.t.Helper()
	if !reflect.DeepEqual(got, want) {
		f.t.Errorf("%s: %+v, want %+v", what, got, want)
	}
}

func (f fixture) refusal(args ...string) string {
	f.t.Helper()
	out, err := f.Command("st2", args...).CombinedOutput()
	if err == nil {
		f.t.Errorf("st2 %q succeeded", args)
	}
	return string(out)
}

func (f fixture) read(path string) string {
	data, err := os.ReadFile(filepath.Join(f.Dir, path))
	must(f.t, err)
	return string(data)
}

func TestMailOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		before := f.st2("message", "sent", "dev")
		f.holds(before, "Handled", "archived", "Delivered", "delivered")
		handled, delivered := strings.TrimSpace(f.st2(keyedSend("Handled")...)), strings.TrimSpace(f.st2(keyedSend("Delivered")...))
		f.equal("the history after repeating both keys", f.st2("message", "sent", "dev"), before)
		f.holds(f.st2("message", "read", "lead", handled, "--archive"), "lab.dev", "Handled", "a, b", "Grüße")
		f.holds(f.st2("message", "read", "dev", delivered, "--sent"), "Delivered", "Grüße")
		f.holds(f.st2("message", "status", delivered, "--as", "dev"), "delivered: ding, typed by the holder")
		f.holds(f.st2("message", "ls", "lead"), delivered, "st2.lab")
	})
}

func TestAgentStateOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		f.holds(f.st2("activity", "lead"), "Reviewing", "Release", "Tests")
		f.holds(f.st2("context", "read", "--as", "lead", "--full"), "Present state", "Use files", "They sync")
		f.holds(f.st2("context", "read", "--as", "lead", "--previous"), "Earlier state")
		f.holds(f.st2("resource", "ls", "--as", "lead"), "https://example.com/7", "The issue")

		// These expire, so they are read at the time of their writing.
		activity, _ := f.box("lead").Activity()
		then := bus.Real()
		then.Now = activity.UpdatedAt.Time
		lead, dev := then.Agent(f.Catalog+"/agents/lab/lead"), then.Agent(f.Catalog+"/agents/lab/dev")
		must(f.t, os.Chtimes(f.Catalog+"/agents/lab/lead/status", then.Now(), then.Now()))
		presence, _ := lead.Presence()
		f.equal("presence", presence, bus.Busy)
		hold, held := dev.Hold()
		f.equal("the hold", []any{hold.Reason, held}, []any{"draft", true})
		seen, _ := dev.Observed()
		f.equal("the harness", []any{seen.Harness, seen.State, seen.Ask}, []any{"claude", bus.HarnessActive, bus.AskPermission})
		f.equal("the host is silent", hosts.Open(fsys.OS{}, f.Catalog).Life("lab", then.Now()).Silent, false)
	})
}

func TestRegistersOpen(t *testing.T) {
	eachRelease(t, func(f fixture) {
		for _, reader := range []spec.Host{"desk", "lab"} {
			scope := f.scope()
			scope.Host = reader
			registers, err := hosts.NewRegistry(fsys.OS{}, scope).Read()
			must(f.t, err)
			f.equal("what "+string(reader)+" reads", registers.Of["lab"]["moved"], handedOver)
			// A host has a private copy of its own.
			must(f.t, fsys.Discard(fsys.OS{}, filepath.Join(f.Catalog, catalog.SyncDir, "lab"+hosts.RegisterSuffix)))
		}
	})
}

func TestProcessRecordsOpen(t *testing.T) {
	eachRelease(t, func(f fixture) {
		const id = "lab.flaky.job"
		s := records.Open(fsys.OS{}, f.scope())
		job, _, err := s.Exec(id)
		must(f.t, err)
		f.equal("the exec record", []any{job.Agent, job.Catalog, job.GenerationID}, []any{spec.AgentID("lab.flaky"), f.Catalog, job.Generation(id).ID()})
		f.equal("its stop mark", s.StopMarked(job.Generation(id)), true)
		teardown, err := s.Teardown()
		must(f.t, err)
		f.equal("its mark in a teardown", teardown.Has(job.Generation(id)), true)
		_, parked, _ := s.Park(id)
		f.equal("its park", parked, true)
		unparks, _ := s.TakeUnparks()
		f.equal("the unpark requests", unparks, []spec.RuntimeID{id})

		dev, err := store.Root(f.Catalog + "/pty").Get("lab.dev")
		must(f.t, err)
		f.equal("the holder's record", []any{dev.Status, *dev.ExitCode, dev.LastLines}, []any{store.Exited, 7, []string{"last words"}})
		f.equal("its binding", s.Bound(f.terminal("lab.dev")), true)
		f.holds(f.Run("st2", "pty", "events", "--recent", "--json", "lab.dev"), "session_start", "session_exit")
		holder, _ := s.Holder("lab.dev")
		f.equal("the noted processes", []any{holder.ChildPID, holder.ChildStart}, []any{dev.ChildPID, dev.ChildStart})
		note, _, _ := s.Terminal("lab.dev")
		f.equal("drift of the terminal", note.Launch.Drift(f.fingerprint("lab.dev")), []string(nil))
		f.equal("drift of the exec task", job.Launch.Drift(f.fingerprint(id)), []string(nil))
		f.holds(f.st2("faults"), "crash-loop", "lab.flaky parked", "lab.dev exited with code 7", "with lead")
	})
}

func (f fixture) terminal(id spec.RuntimeID) messages.Generation {
	session, _ := terminal.Program{Native: true}.Sessions(f.Catalog+"/pty", nil).Get(id)
	return session.Generation()
}

// fingerprint is today's, for the place where the fixture claims to be.
func (f fixture) fingerprint(id spec.RuntimeID) spec.Fingerprint {
	snapshot, err := catalog.Load(fsys.OS{}, f.Catalog, "lab")
	must(f.t, err)
	ref := snapshot.Fleet.WithRuntimeID(id)[0]
	agent := *ref.Agent
	agent.Source.Dir = strings.Replace(agent.Source.Dir, f.Dir, homeStandIn, 1)
	launch, err := spec.Lower(&agent, ref.Task, spec.Context{
		Catalog: homeStandIn + "/cat", PTYRoot: homeStandIn + "/cat/pty", HooksRoot: homeStandIn + "/state/st2/hooks",
		Ambient: func(string) (string, bool) { return "", false },
	})
	must(f.t, err)
	return launch.Fingerprint()
}

func TestASupervisorTakesOverFromEachRelease(t *testing.T) {
	eachRelease(t, func(f fixture) {
		// The fixture's boot is over, so nothing in it may be adopted or signalled.
		f.holds(f.st2("up", "--once", "--task", "lab.lead.job"), "launched (1): lab.lead.job")
	})
}

func TestTheRetirementClockOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		snapshot, err := catalog.Load(fsys.OS{}, f.Catalog, "lab")
		must(f.t, err)
		activity, _ := f.box("lead").Activity()
		nextDay := func() time.Time { return activity.UpdatedAt.Time().Add(25 * time.Hour) }
		archived, err := author.Catalog{FS: fsys.OS{}, Root: f.Catalog, Host: "lab", Now: nextDay}.
			ArchiveExpired(snapshot, func(*spec.Agent) (bool, error) { return false, nil })
		must(f.t, err)
		f.equal("agents archived a day later", len(archived), 1)
	})
}

func TestTheArchiveOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		migration, err := archive.ReadMigration(fsys.OS{}, f.Catalog)
		must(f.t, err)
		tombstone, err := archive.ReadTombstone(fsys.OS{}, f.Catalog, "lab", "dev")
		must(f.t, err)
		f.equal("the reassigned ID", migration.Reassigned[0].NewID, tombstone.AgentID())
		f.st2("catalog", "unarchive", "old")
		f.holds(f.read("cat/agents/lab/old/agent.kdl"), `id "lab.old"`)
		f.equal("the generation after three commits and this one", f.read("cat/"+catalog.GenerationFile), "4\n")
	})
}

func TestInterruptedChangesCanBeFinished(t *testing.T) {
	eachRelease(t, func(f fixture) {
		for _, c := range []struct{ catalog, fence, finish, want string }{
			{"mid-apply", "apply is incomplete", "catalog apply --resume", `name "Applied"`},
			{"mid-migration", "is incomplete", "catalog migrate-ids --resume --host lab", `id "lab.lead"`},
			{"mid-edit", "commit is incomplete", "rename lab.lead Edited", `name "Edited"`},
		} {
			on := []string{"--catalog", filepath.Join(f.Dir, c.catalog)}
			f.holds(f.refusal(slices.Concat(on, []string{"up", "--dry-run", "--host", "lab"})...), c.fence)
			f.Run("st2", slices.Concat(on, strings.Fields(c.finish))...)
			f.holds(f.read(c.catalog+"/agents/lab/lead/agent.kdl"), c.want)
			f.holds(f.Run("st2", slices.Concat(on, []string{"up", "--dry-run", "--host", "lab"})...), "lab.lead")
		}
	})
}

func TestTheHookReceiptOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		// A receipt that cannot be read or ordered is never replaced unasked.
		root, newest := filepath.Join(f.scope().State, "hooks"), version.Source{CommitUnix: math.MaxInt64}
		_, err := hooks.Install(fsys.OS{}, root, newest, hooks.UpgradeOnly)
		// A sample has no commit time, so it is read but has no order within its own release.
		if err != nil && strings.Contains(err.Error(), `from st2 "`+version.Release+`", cannot be ordered`) {
			_, err = hooks.Install(fsys.OS{}, root, newest, hooks.ReplaceAny)
		}
		must(f.t, err)
		f.Run("st2", "hooks", "verify")
	})
}
