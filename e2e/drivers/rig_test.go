// Package drivers tests the native drivers on stand-ins for their harnesses.
package drivers

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
)

const (
	firstPrompt = "Stand by."
	ritual      = "Run the st2 boot ritual now:"
	apiKey      = "made-up-key-0123"
)

// rig is a driver for the agent "worker", whose supervisor is "lead".
type rig struct {
	*testkit.Home
	t         *testing.T
	harness   spec.Driver
	box, lead bus.Box
	driver    *exec.Cmd
	stdin     io.Writer
	serial    int
}

func newRig(t *testing.T, harness spec.Driver) *rig {
	t.Parallel()
	r := &rig{Home: testkit.NewHome(t), t: t, harness: harness}
	r.Write("cat/lead/agent.kdl", `agent "lead" { id "lead"; host "lab"; argv "cat"; }`)
	r.Write("cat/worker/agent.kdl", `agent "worker" { id "worker"; host "lab"; supervisor "lead"; argv "true"; }`)
	r.check(os.Mkdir(r.path("fakes"), 0o755))
	r.check(os.Symlink(filepath.Join(testkit.Root(t), "e2e", "drivers", "testdata", "puppet"), r.path("fakes", string(harness))))
	r.box, r.lead = bus.Real().Agent(r.path("cat", "worker")), bus.Real().Agent(r.path("cat", "lead"))
	r.Env = append(r.Env, "PATH="+r.path("fakes")+":"+testkit.Bin(t)+":"+os.Getenv("PATH"), "FAKE_API_KEY="+apiKey)
	r.Run("st2", "hooks", "install")
	return r
}

func (r *rig) path(parts ...string) string { return filepath.Join(r.Dir, filepath.Join(parts...)) }

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) command(args ...string) *exec.Cmd {
	r.Run("st2", "up", "--once", "--task", "lead", "--host", "lab") // Faults climb past a lead that does not run.
	return r.Command("st2", append([]string{"driver", r.harness.Verb(), "--agent-id", "worker", "--host", "lab"}, args...)...)
}

// start runs the driver with a declared command line, and returns the harness's.
func (r *rig) start(args ...string) []string {
	r.t.Helper()
	return r.launch(r.command(append([]string{"--", string(r.harness)}, args...)...))
}

func (r *rig) launch(cmd *exec.Cmd) []string {
	r.t.Helper()
	var err error
	r.driver, cmd.Stderr, cmd.SysProcAttr = cmd, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	r.stdin, err = cmd.StdinPipe()
	r.check(err)
	r.check(cmd.Start())
	r.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	r.do("true")
	return strings.Split(strings.TrimSuffix(r.read(r.path("argv")), "\x00"), "\x00")
}

// crash kills the driver and all that it started.
func (r *rig) crash() {
	r.check(syscall.Kill(-r.driver.Process.Pid, syscall.SIGKILL))
	_ = r.driver.Wait()
}

// do makes the harness run a shell command, and returns what that printed.
func (r *rig) do(command string) string {
	r.t.Helper()
	out := r.file("")
	_, err := fmt.Fprintf(r.stdin, "{ %s\t; } > %s; : > %[2]s.done\n", command, out)
	r.check(err)
	testkit.Eventually(r.t, "the harness has run "+command, func() bool {
		_, err := os.Stat(out + ".done")
		return err == nil
	})
	return r.read(out)
}

// file returns the path of a new file.
func (r *rig) file(content string) string {
	r.serial++
	name := fmt.Sprint("files/", r.serial)
	r.Write(name, content)
	return r.path(name)
}

func (r *rig) read(path string) string {
	r.t.Helper()
	data, err := os.ReadFile(path)
	r.check(err)
	return string(data)
}

func (r *rig) send(subject string) bus.Name {
	r.t.Helper()
	return bus.Name(strings.TrimSpace(r.Run("st2", "message", "send", "worker", "--as", "lead", "--host", "lab", "--subject", subject, "-m", "Body.")))
}

func (r *rig) awaitState(state bus.HarnessState, ask bus.Ask) {
	r.t.Helper()
	testkit.Eventually(r.t, fmt.Sprintf("the harness is %s, asking %s", state, ask), func() bool {
		observed, _ := r.box.Observed()
		return observed.State == state && observed.Ask == ask
	})
}

func (r *rig) awaitMail(name bus.Name, state bus.State) bus.Progress {
	r.t.Helper()
	var progress bus.Progress
	testkit.Eventually(r.t, fmt.Sprint(name, " is ", state), func() bool {
		progress, _ = r.box.Progress(name)
		return progress.State == state
	})
	return progress
}

// awaitFaults requires that the lead gets exactly n messages.
func (r *rig) awaitFaults(n int) []bus.Message {
	r.t.Helper()
	var mail []bus.Message
	testkit.Eventually(r.t, fmt.Sprint("the lead has ", n, " faults"), func() bool {
		mail, _ = r.lead.List(bus.Inbox, bus.WithBody)
		return len(mail) >= n
	})
	if len(mail) != n {
		r.t.Fatalf("the lead has %+v, want %d faults", mail, n)
	}
	return mail
}

func (r *rig) contains(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Fatalf("%.300q is not in %.2000q", part, text)
		}
	}
}

// saveLargeContext stores 300 KB and returns it.
func (r *rig) saveLargeContext() string {
	var context strings.Builder
	for line := 0; context.Len() < 300<<10; line++ {
		fmt.Fprintf(&context, "Note %d: \"é\" costs $5 & `more`.\n", line)
	}
	r.check(r.box.WriteContext([]byte(context.String())))
	return context.String()
}

// awaitItems requires that the operator's inbox comes to hold exactly n items.
func (r *rig) awaitItems(n int) []fleet.Item {
	r.t.Helper()
	var items []fleet.Item
	testkit.Eventually(r.t, fmt.Sprint("the inbox has ", n, " items"), func() bool {
		r.check(json.Unmarshal([]byte(r.Run("st2", "inbox", "--json", "--host", "lab")), &items))
		return len(items) == n
	})
	return items
}

// awaitFailure returns the account of the one fault of a failed turn. Only a person can log in.
func (r *rig) awaitFailure(state bus.HarnessState) string {
	r.t.Helper()
	if state != bus.HarnessLoggedOut {
		return r.awaitFaults(1)[0].Body
	}
	item := r.awaitItems(1)[0]
	r.awaitFaults(0)
	return item.Detail
}
