// Package authoring tests the commands that change a catalog, as real processes
// that race, die and share the catalog with a running fleet.
package authoring

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/fsys"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }

// home adds catalogs to a private home.
type home struct {
	*testkit.Home
	t *testing.T
}

func newHome(t *testing.T) home {
	t.Parallel()
	return home{testkit.NewHome(t), t}
}

func (h home) st2(args ...string) string {
	h.t.Helper()
	return strings.TrimSpace(h.Run("st2", args...))
}

func (h home) try(args ...string) (string, error) {
	out, err := h.Command("st2", args...).CombinedOutput()
	return string(out), err
}

func (h home) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(h.Dir, path))
	return string(data)
}

func (h home) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(h.Dir, path))
	return err == nil
}

func declaration(identity string, children ...string) string {
	if identity != "lead" && !strings.Contains(strings.Join(children, ""), "supervisor") {
		children = append(children, `supervisor "lead"`)
	}
	return fmt.Sprintf("agent %q {\n  host \"h\"\n  %s\n}\n", identity, strings.Join(children, "\n  "))
}

func (h home) declare(dir, identity string, children ...string) {
	h.Write(dir+"/agents/h/"+identity+"/agent.kdl", declaration(identity, children...))
}

const (
	idle    = `command "exec sleep 600"`
	ptyRoot = `catalog { pty-root "$HOME/p"; }`
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestOneOfSixteenRacingWritersWins(t *testing.T) {
	const racers = 16
	for name, command := range map[string]func(h home, i int, text string) []string{
		"publish": func(h home, i int, text string) []string {
			file := fmt.Sprint("w", i, ".kdl")
			h.Write(file, text)
			return []string{"agent", "publish", "--spec", file, "--input-sha256", digest(text), "--expect-sha256", digest(declaration("w", idle))}
		},
		"apply": func(h home, i int, text string) []string {
			dir := fmt.Sprint("next", i)
			before := strings.Fields(h.st2("catalog", "snapshot", "--output", dir))[1]
			h.Write(dir+"/agents/h/w/agent.kdl", text)
			return []string{"catalog", "apply", "--prepared", dir, "--input-sha256", h.st2("catalog", "digest", "--prepared", dir), "--expect-sha256", before}
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.Write("cat/catalog.kdl", ptyRoot)
			h.declare("cat", "lead", idle)
			h.declare("cat", "w", idle)
			texts, commands := make([]string, racers), make([][]string, racers)
			for i := range racers {
				texts[i] = declaration("w", idle, fmt.Sprintf(`role "r%d"`, i))
				commands[i] = command(h, i, texts[i])
			}
			// The racers queue behind this lock, and mail must not.
			unlock := h.lock()
			won := make(chan string, racers)
			var running sync.WaitGroup
			for i := range racers {
				running.Go(func() {
					if out, err := h.try(commands[i]...); err == nil {
						won <- texts[i]
					} else if !strings.Contains(out, "precondition failed") {
						t.Errorf("a loser said: %s", out)
					}
				})
			}
			for round := range 4 {
				h.st2("message", "send", "w", "--as", "lead", "-m", fmt.Sprint(round))
				h.st2("status", "w", "--set", "busy")
				if round == 1 {
					unlock()
				}
			}
			running.Wait()
			if len(won) != 1 || <-won != h.read("cat/agents/h/w/agent.kdl") || h.read("cat/.st2/catalog-generation") != "1\n" {
				t.Error("there must be one winner, one generation, and the winner's bytes")
			}
			if got := h.st2("message", "ls", "w", "--count"); got != "4" {
				t.Errorf("%s of 4 messages arrived", got)
			}
		})
	}
}

func (h home) lock() fsys.Unlock {
	unlock, err := catalog.Lock(h.t.Context(), fsys.OS{}, h.Catalog, fsys.Exclusive)
	if err != nil {
		h.t.Fatal(err)
	}
	return unlock
}

// killAfter runs st2 and sends it SIGKILL once it has changed .st2 that many
// times, or has made the named file there.
func (h home) killAfter(changes int, name string, args ...string) {
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		defer watcher.Close()
		err = watcher.Add(filepath.Join(h.Catalog, ".st2"))
	}
	cmd := h.Command("st2", args...)
	var output strings.Builder
	if cmd.Stderr = &output; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		h.t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case event := <-watcher.Events:
			if changes--; changes == 0 || filepath.Base(event.Name) == name {
				_ = cmd.Process.Kill()
			}
		case err := <-done:
			if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.Exited() {
				h.t.Fatalf("st2 %q: %s", args, &output)
			}
			return
		}
	}
}

// seen returns what a reader makes of the catalog: its digest, or a fence.
func (h home) seen() (digest, fence string) {
	defer os.RemoveAll(filepath.Join(h.Dir, "seen"))
	out, err := h.try("catalog", "snapshot", "--output", "seen")
	if err == nil {
		return strings.Fields(out)[1], ""
	}
	if !strings.Contains(out, "is incomplete") {
		h.t.Fatalf("a reader failed: %s", out)
	}
	return "", out
}

func (h home) crowd(dir string, children ...string) {
	h.Write(dir+"/catalog.kdl", ptyRoot)
	h.declare(dir, "lead", idle)
	for i := range 6 {
		h.declare(dir, fmt.Sprint("w", i), append(children, idle, "retired #true")...)
	}
}

func TestAResumeSaysWhereAHandEditWent(t *testing.T) {
	h := newHome(t)
	h.crowd("next", `role "new"`)
	testkit.Eventually(t, "a kill has landed behind the fence", func() bool {
		if err := os.RemoveAll(h.Catalog); err != nil {
			t.Fatal(err)
		}
		h.crowd("cat")
		before, _ := h.seen()
		h.killAfter(0, "catalog-apply-incomplete", "catalog", "apply", "--prepared", "next",
			"--expect-sha256", before, "--input-sha256", h.st2("catalog", "digest", "--prepared", "next"))
		return h.exists("cat/" + catalog.ApplyFence)
	})
	const edited = "agents/h/w3/agent.kdl"
	h.Write("cat/"+edited, "// mine")
	out, err := h.try("catalog", "apply", "--resume")
	kept, _ := filepath.Glob(h.Catalog + "/.st2/displaced/*/" + edited)
	if err != nil || len(kept) != 1 || strings.Count(out, "warning") != 1 || !strings.Contains(out, kept[0]) {
		t.Fatalf("kept %q: %v: %s", kept, err, out)
	}
	if data, _ := os.ReadFile(kept[0]); string(data) != "// mine" || h.read("cat/"+edited) != h.read("next/"+edited) {
		t.Error("the edit must be kept, and the prepared file live")
	}
}

func TestKilledWritersLeaveTheOldCatalogTheNewOrAFence(t *testing.T) {
	const commitFence, applyFence = "catalog-generation-incomplete", "catalog-apply-incomplete"
	for name, c := range map[string]struct {
		fence   string
		command func(h home, before string) []string
	}{
		"rename":  {commitFence, func(home, string) []string { return []string{"rename", "w0", "New"} }},
		"archive": {commitFence, func(home, string) []string { return []string{"catalog", "archive", "--all-retired", "--host", "h"} }},
		"migrate": {commitFence, func(home, string) []string { return []string{"catalog", "migrate-ids"} }},
		"publish": {commitFence, func(h home, _ string) []string {
			h.Write("new.kdl", declaration("new", idle))
			return []string{"agent", "publish", "--spec", "new.kdl", "--expect-absent", "--input-sha256", digest(h.read("new.kdl"))}
		}},
		"apply": {applyFence, func(h home, before string) []string {
			h.crowd("next", `role "new"`)
			return []string{"catalog", "apply", "--prepared", "next", "--expect-sha256", before, "--input-sha256", h.st2("catalog", "digest", "--prepared", "next")}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			reset := func() {
				if err := os.RemoveAll(h.Catalog); err != nil {
					t.Fatal(err)
				}
				h.crowd("cat")
				h.lock()()
			}
			reset()
			before, _ := h.seen()
			args := c.command(h, before)
			h.st2(args...)
			after, _ := h.seen()
			round, fences := 0, 0
			testkit.Eventually(t, "kills have landed at several steps, and behind the fence", func() bool {
				reset()
				round++
				changes := 0 // Most rounds wait for the fence, which is up only briefly.
				if round <= 3 {
					changes = round * round
				}
				h.killAfter(changes, c.fence, args...)
				got, fence := h.seen()
				if fence != "" {
					fences++
				} else if got != before && got != after {
					t.Fatal("a reader saw a mixture")
				}
				switch {
				case h.exists("cat/.st2/" + applyFence):
					h.st2("catalog", "apply", "--resume")
				case h.exists("cat/.st2/migrate-ids-incomplete"):
					h.st2("catalog", "migrate-ids", "--resume")
				default:
					h.st2(args...)
				}
				if got, fence = h.seen(); got != after || got == before {
					t.Fatalf("recovery did not finish the job: %s", fence)
				}
				return round >= 6 && fences > 0
			})
			t.Logf("%d of %d kills left a fence", fences, round)
		})
	}
}
