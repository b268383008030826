// Package web drives st2 web with Chromium, on real fleets.
package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

const host = "lab"

// fleet is a catalog in a private home, with its supervisor and its page.
type fleet struct {
	*testkit.Home
	t                  *testing.T
	supervisor, server *exec.Cmd
	// link is the server's first line, and origin where it leads.
	link, origin string
}

func newFleet(t *testing.T) *fleet { return &fleet{Home: testkit.NewHome(t), t: t} }

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) st2(args ...string) string {
	f.t.Helper()
	return strings.TrimSpace(f.Run("st2", append(args, "--host", host)...))
}

func (f *fleet) declare(name, fields string) {
	f.Write("cat/agents/lab/"+name+"/agent.kdl", "agent {\n"+fields+"\n}\n")
}

// declarePuppet declares an agent that takes cues.
func (f *fleet) declarePuppet(name, screen, fields string) {
	self, err := os.Executable()
	f.check(err)
	f.Run("st2", "hooks", "install")
	f.Write(name+".screen", screen)
	f.check(syscall.Mkfifo(filepath.Join(f.Dir, name+".cues"), 0o600))
	f.declare(name, fmt.Sprintf("%s\nargv %q \"puppet\" %q", fields, self, filepath.Join(f.Dir, name)))
}

func (f *fleet) cue(name string, c cue) {
	f.t.Helper()
	var cues *os.File
	testkit.Eventually(f.t, name+" takes cues", func() bool {
		var err error
		cues, err = os.OpenFile(filepath.Join(f.Dir, name+".cues"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil
	})
	defer cues.Close()
	f.check(json.NewEncoder(cues).Encode(c))
}

func (f *fleet) heard(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.Dir, name+".heard")) // It may have heard nothing.
	return string(text)
}

// checkout makes a repository whose branch has changed one file.
func (f *fleet) checkout(dir, file, before, after string) {
	if _, err := exec.LookPath("git"); err != nil {
		f.t.Skip("git is not installed")
	}
	f.Write("repo/"+file, before)
	f.Run("sh", "-ec", `cd repo; git init -qb main; git config user.name dev; git config user.email dev@example.com
		git add .; git commit -qm Start; git worktree add -qb api/rate-limits "../$0"`, dir)
	f.Write(dir+"/"+file, after)
	f.Run("git", "-C", dir, "commit", "-qam", "Refill the bucket before taking from it")
}

func (f *fleet) awaitHolder(job string) {
	f.t.Helper()
	testkit.Eventually(f.t, "job "+job+" is assigned", func() bool { return strings.Contains(f.st2("job", "show", job, "--json"), `"assigned"`) })
}

func (f *fleet) up() {
	f.supervisor = f.Command("st2", "up", "--host", host)
	f.check(f.supervisor.Start())
}

// serve starts the page, on the port that it had before if it had one.
func (f *fleet) serve(flags ...string) {
	f.t.Helper()
	address := "127.0.0.1:0"
	if f.origin != "" {
		address = strings.TrimPrefix(f.origin, "http://")
	}
	f.server = f.Command("st2", append([]string{"web", "--host", host, "--listen", address}, flags...)...)
	f.server.Stderr = os.Stderr
	out, err := f.server.StdoutPipe()
	f.check(err)
	f.check(f.server.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	f.check(err)
	f.link = strings.TrimSpace(line)
	f.origin, _, _ = strings.Cut(f.link, "/login/")
}

func (f *fleet) kill(cmd *exec.Cmd) {
	f.check(cmd.Process.Kill())
	_ = cmd.Wait() // It was killed.
}
