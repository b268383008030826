package harnesses

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// harness is all that the scenarios need to know about one program.
type harness struct {
	driver spec.Driver
	// offline points the program at r.model, with files under r.Dir (its home)
	// and variables added to r.Env. The agent works in r.workspace.
	offline func(r *rig)
	// block is added to the harness block, after the prompt.
	block string
	// allowance is added to the declaration. It is what the example team has.
	allowance string
	// ready is on the screen once the program takes keys.
	ready string
	// dialog is nil for a program that never asks permission.
	dialog *dialog
	// interrupt lists the `pty send` items that stop a turn.
	interrupt []string
	// takesAtOnce means that a running turn takes mail without ending its step, so
	// that an interrupt can come between the receipt and the next request.
	takesAtOnce bool
}

// dialog describes a permission dialog.
type dialog struct {
	// call makes the program ask.
	call mockmodel.Reply
	// shows is on the screen while it asks, and the items in approve answer it.
	shows   string
	approve []string
}

const (
	agentID     = "worker"
	firstPrompt = "Stand by for mail."
)

// rig is one real harness, declared as the worker of a lead that only has a
// mailbox, and started by `st2 up`.
type rig struct {
	*testkit.Home
	harness
	t          *testing.T
	agent      string
	model      *mockmodel.Server
	workspace  string
	box, lead  bus.Box
	supervisor *exec.Cmd
	markers    int
}

const leadDeclaration = `agent "lead" {
  id "lead"
  argv "sleep" "infinity"
}
`

const workerDeclaration = `agent "worker" {
  id "worker"
  supervisor "lead"
  workspace %q
  delivery-readiness "credential"
  %s {
    prompt %q
    %s
  }
  %s
}
`

func start(t *testing.T, h harness) *rig {
	r := prepare(t, h)
	r.up()
	r.awaitRequest(firstPrompt)
	r.awaitScreen(h.ready)
	r.awaitState(bus.HarnessIdle)
	return r
}

// before adds a step to the harness's setup.
func (h harness) before(step func(*rig)) harness {
	offline := h.offline
	h.offline = func(r *rig) {
		offline(r)
		step(r)
	}
	return h
}

func prepare(t *testing.T, h harness) *rig {
	path := realPath(t)
	r := &rig{Home: testkit.NewHome(t), harness: h, t: t, agent: agentID, model: mockmodel.New(t)}
	r.workspace = filepath.Join(r.Dir, "work")
	r.Env = append(r.Env, "PATH="+testkit.Bin(t)+":"+path, "PTY_ROOT="+filepath.Join(r.Catalog, "pty"), "SHELL=/bin/sh")
	r.box, r.lead = bus.Real().Agent(filepath.Join(r.Catalog, "worker")), bus.Real().Agent(filepath.Join(r.Catalog, "lead"))
	r.Write("work/README", "A workspace.\n")
	r.Write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
	r.Run("sh", "-c", "cd work && git init -q && git add -A && git commit -qm First")
	r.Write("cat/lead/agent.kdl", leadDeclaration)
	r.Write("cat/worker/agent.kdl", fmt.Sprintf(workerDeclaration, r.workspace, h.driver, firstPrompt, h.block, h.allowance))
	h.offline(r)
	r.Run("st2", "hooks", "install")
	t.Cleanup(r.finish)
	return r
}

func (r *rig) up() {
	log, err := os.OpenFile(filepath.Join(r.Dir, "up.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.check(err)
	defer log.Close()
	r.supervisor = r.Command("st2", "up")
	r.supervisor.Stdout, r.supervisor.Stderr = log, log
	r.check(r.supervisor.Start())
}

func (r *rig) killSupervisor() {
	if r.supervisor != nil {
		_ = r.supervisor.Process.Kill()
		_ = r.supervisor.Wait()
		r.supervisor = nil
	}
}

// finish explains a failure, before the Home ends what is left.
func (r *rig) finish() {
	r.killSupervisor()
	if !r.t.Failed() {
		return
	}
	log, _ := os.ReadFile(filepath.Join(r.Dir, "up.log"))
	observed, _ := r.box.Observed()
	last := r.lastRequest()
	r.t.Log(r.Run("sh", "-c", "cat state/st2/supervisors/*/harnesses/*/driver.log || true"))
	r.t.Logf("screen:\n%s\nstate: %+v\nst2 up:\n%s\nfaults:\n%s\nend of request %d:\n%s",
		r.screen(), observed, log, strings.Join(r.leadMail(), "\n"), len(r.model.Requests()), last[max(0, len(last)-600):])
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, what, holds)
}

func (r *rig) screen() string {
	out, _ := r.Command("pty", "peek", "--plain", r.agent).CombinedOutput()
	return string(out)
}

func (r *rig) awaitScreen(text string) {
	r.t.Helper()
	r.await("the screen shows "+text, func() bool { return strings.Contains(r.screen(), text) })
}

func (r *rig) awaitState(states ...bus.HarnessState) {
	r.t.Helper()
	r.await(fmt.Sprint("the harness is ", states), func() bool {
		observed, _ := r.box.Observed()
		return slices.Contains(states, observed.State)
	})
}

// keys sends `pty send` items, as a person at the terminal would.
func (r *rig) keys(items ...string) {
	r.t.Helper()
	args := []string{"send", r.agent}
	for _, item := range items {
		args = append(args, "--seq", item)
	}
	r.Run("pty", args...)
}

func (r *rig) lastRequest() string {
	requests := r.model.Requests()
	if len(requests) == 0 {
		return ""
	}
	return requests[len(requests)-1].Text
}

// awaitRequest waits until the model has accepted a request that holds text.
func (r *rig) awaitRequest(text string) {
	r.t.Helper()
	r.await("the model is sent "+text, func() bool {
		return slices.ContainsFunc(r.model.Requests(), func(q mockmodel.Request) bool {
			return q.Refused == 0 && strings.Contains(q.Text, text)
		})
	})
}

// marker returns a text that is in no request yet.
func (r *rig) marker() string {
	r.markers++
	return fmt.Sprintf("marker-%d-end", r.markers)
}

// mail is a message from the lead to the worker.
type mail struct {
	name    bus.Name
	subject string
}

// send mails the worker. The model answers the notice with the replies.
func (r *rig) send(replies ...mockmodel.Reply) mail {
	r.t.Helper()
	subject := r.marker()
	r.model.On(subject, replies...)
	name := r.Run("st2", "message", "send", r.agent, "--as", "lead", "--subject", subject, "-m", "Body of "+subject)
	return mail{bus.Name(strings.TrimSpace(name)), subject}
}

func (r *rig) awaitScript() {
	r.t.Helper()
	r.await("the model has given its scripted replies", func() bool { return r.model.Unused() == 0 })
}

func (m mail) notice() string { return "[id:" + m.name.ID() + "]" }

// arrivesOnce requires that the model gets the notice, and keeps it once.
func (r *rig) arrivesOnce(m mail) {
	r.t.Helper()
	r.awaitRequest(m.notice())
	r.staysOnce(m)
}

// staysOnce requires that a later turn's conversation holds the notice once.
// Mail goes in order, so by then it is settled.
func (r *rig) staysOnce(m mail) {
	r.t.Helper()
	notice := m.notice()
	r.awaitState(bus.HarnessIdle)
	r.awaitRequest(r.send().subject)
	r.awaitState(bus.HarnessIdle)
	if n := strings.Count(r.lastRequest(), notice); n != 1 {
		r.t.Fatalf("the conversation holds %s %d times", notice, n)
	}
}

// leadMail returns the files in the lead's inbox.
func (r *rig) leadMail() []string {
	paths, _ := filepath.Glob(filepath.Join(r.lead.Folder(bus.Inbox), "*.md"))
	var files []string
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			files = append(files, string(data))
		}
	}
	return files
}
