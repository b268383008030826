// Package limits tries each limit that the manual states from both sides, and
// from far beyond, under a memory cap.
package limits

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// capKiB is the most data that one command may map, its threads' stacks included.
	capKiB = 512 * kib
	// vast is a file that no command could hold under the cap.
	vast = 4 << 30
)

const (
	declaration = "cat/agents/lab/a/agent.kdl"
	validate    = "st2 validate --host lab"
	snapshot    = "st2 catalog snapshot --output out"
)

type limit struct {
	name      string
	most, far int
	// refusal is part of the message past the limit.
	refusal string
	// try sets up an input of size n, and returns the command that takes it.
	try func(h home, n int) string
}

type home struct {
	*testkit.Home
	t *testing.T
}

func (h home) declare(fields string) {
	h.Write(declaration, `agent "a" { host "lab"; command "cat"; `+fields+"\n}\n")
}

// sparse writes n bytes that begin with head.
func (h home) sparse(path, head string, n int) {
	h.Write(path, head)
	if err := os.Truncate(filepath.Join(h.Dir, path), int64(n)); err != nil {
		h.t.Fatal(err)
	}
}

// padded writes n bytes of text: head, and then the rest of its last line.
func (h home) padded(path, head string, n int) {
	h.sparse(path, head+x(min(n, 32*mib)-len(head)-1)+"\n", n)
}

func x(n int) string { return strings.Repeat("x", n) }

func field(format, unit string) func(home, int) string {
	return func(h home, n int) string {
		h.declare(fmt.Sprintf(format, strings.Repeat(unit, n)))
		return validate
	}
}

// stray writes a file of n items that declares nothing. Its head is one of them.
func stray(extension, head, item, tail string) func(home, int) string {
	return func(h home, n int) string {
		h.Write("cat/data."+extension, strings.TrimSuffix(head+strings.Repeat(item, n-1), ",")+tail)
		return validate
	}
}

var limits = []limit{
	{"declaration bytes", 4 * mib, vast, "4 MiB", func(h home, n int) string {
		h.padded(declaration, `agent "a" { host "lab"; command "cat"; } // `, n)
		return validate
	}},
	{"KDL nodes", 400_000, 2_000_000, "400000", stray("kdl", "a;", "a;", "")},
	{"KDL values", 400_000, 2_000_000, "400000", stray("kdl", "a", " 1", "")},
	{"JSON values", 400_000, 2_000_000, "400000", stray("json", `{"a":[`, "1,", "]}")},
	{"TOML values", 20_000, 2_000_000, "20000", func(h home, n int) string { return stray("toml", "a=[", "1,", "]")(h, n-1) }},
	{"TOML key parts", 20_000, 2_000_000, "20000", func(h home, n int) string { return stray("toml", "a", ".a", "=1")(h, n-1) }},
	{"nesting", 64, 500_000, "64", func(h home, n int) string {
		h.declare(strings.Repeat("meta{", n-1) + strings.Repeat("}", n-1))
		return validate
	}},
	{"name", 160, mib, "160", field(`name "%s"`, "é")},
	{"description", 1000, mib, "1000", field(`description "%s"`, "é")},
	{"reason", 160, mib, "160", field(`desired-state "suspended" reason="%s"`, "x")},
	{"address part", 63, mib, "63", field(`address "%s"`, "x")},
	{"binding name", 200, mib, "200", field(`resource "%s" uri="issue://7"`, "x")},
	{"runtime ID", 230, mib, "230", field(`exec "x" { id "%s"; command "cat"; }`, "x")},
	{"socket path", 104, 200, "104", func(h home, n int) string {
		h.declare(`id "` + x(n-len(h.Catalog+"/pty/.sock")) + `"`)
		return validate
	}},
	{"supervisor chain", 64, 100, "64 agents", func(h home, n int) string {
		h.declare(`id "a1"`)
		for i := 2; i <= n; i++ {
			h.Write(fmt.Sprintf("cat/agents/lab/a%d/agent.kdl", i), fmt.Sprintf(`agent { id "a%d"; supervisor "a%d"; command "cat"; }`, i, i-1))
		}
		return validate
	}},
	{"env file", mib, vast, "1 MiB", func(h home, n int) string {
		h.Write(declaration, `agent "a" { env-file "$HOME/env"; exec "x" { command "true"; }; }`)
		h.padded("env", "A=1\n#", n)
		return "st2 up --once --host lab"
	}},
	{"message body", 16 * mib, vast, "16 MiB", func(h home, n int) string {
		h.padded("body", "", n)
		return "name=$(st2 message send lab.a --as me <body) && st2 message read lab.a $name --json >out"
	}},
	{"header value", 8 * kib, 100 * kib, "8192", func(_ home, n int) string {
		return "st2 message send lab.a --as me -m hello --subject " + x(n)
	}},
	{"guarded line", 4000, 100 * kib, "4000", func(_ home, n int) string {
		return "st2 pty run -d --id t -- cat && st2 pty send --guard one t " + x(n)
	}},
	{"resolver module", 16 * mib, vast, "16 MiB", func(h home, n int) string {
		module, err := os.ReadFile(filepath.Join(testkit.Root(h.t), "examples", "profiles", "note.wasm"))
		if err != nil {
			h.t.Fatal(err)
		}
		// A custom section takes up the rest. Its length has four bytes at these sizes.
		head := binary.AppendUvarint(append(module, 0), uint64(n-len(module)-5))
		h.sparse("cat/note.wasm", string(head)+"\x01x", n)
		h.Write("cat/catalog.kdl", `profile "note" { wasm "note.wasm"; }`)
		h.declare(`resource "plan" uri="note://plan"`)
		return validate + " --strict"
	}},
	{"template bytes", mib, vast, "1 MiB", func(h home, n int) string {
		h.sparse("cat/_templates/t", "", n)
		return snapshot
	}},
	{"template files", 256, 1000, "256", func(h home, n int) string {
		for i := range n {
			h.Write(fmt.Sprint("cat/_templates/", i), "")
		}
		return snapshot
	}},
	{"template levels", 8, 50, "8", func(h home, n int) string {
		h.Write("cat/_templates"+strings.Repeat("/d", n), "")
		return snapshot
	}},
	{"template total", 32 * mib, 200 * mib, "32 MiB", func(h home, n int) string {
		for ; n > 0; n -= mib {
			h.sparse(fmt.Sprint("cat/_templates/", n), "", min(n, mib))
		}
		return snapshot
	}},
	{"bundle file", 64 * mib, vast, "64 MiB", func(h home, n int) string {
		h.sparse("cat/agents/lab/a/data", "", n)
		return snapshot
	}},
}

// The limit itself needs more memory than the cap allows.
func TestAnOversizeProjectionIsRefusedUnread(t *testing.T) {
	t.Parallel()
	out, err := limit{try: func(h home, n int) string {
		for i := range n {
			h.sparse(fmt.Sprint("cat/agents/lab/a/data", i), "", 64*mib)
		}
		return snapshot
	}}.run(t, 16)
	if err == nil || !strings.Contains(out, "more than 1024 MiB") {
		t.Errorf("%v: %.400s", err, out)
	}
}

func (l limit) run(t *testing.T, n int) (string, error) {
	h := home{testkit.NewHome(t), t}
	h.declare("")
	out, err := h.Command("sh", "-c", fmt.Sprintf("ulimit -d %d && %s", capKiB, l.try(h, n))).CombinedOutput()
	return strings.ReplaceAll(string(out), h.Dir, "~"), err
}

func TestEachLimitHoldsFromBothSides(t *testing.T) {
	for _, l := range limits {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			if out, err := l.run(t, l.most); err != nil {
				t.Errorf("%d is refused: %v\n%.400s", l.most, err, out)
			}
			for _, n := range []int{l.most + 1, l.far} {
				out, err := l.run(t, n)
				if err == nil || !strings.Contains(out, l.refusal) || strings.Contains(out, "goroutine ") {
					t.Errorf("%d gives %v, and not a refusal with %q:\n%.400s", n, err, l.refusal, out)
				}
			}
		})
	}
}
