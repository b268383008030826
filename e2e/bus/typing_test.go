package bus

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/internal/dev/testkit"
)

// desk is a program that logs its input lines, with DING and a person on it.
type desk struct {
	*testkit.Home
	t        *testing.T
	keyboard *os.File
	client   *exec.Cmd
}

func newDesk(t *testing.T, program ...string) *desk {
	d := &desk{Home: testkit.NewHome(t), t: t}
	declare(d.Home, "dev")
	d.Run("pty", append([]string{"run", "-d", "--id", "box.dev", "--"}, program...)...)
	// With an hour between looks, only pokes and the holder's word move mail.
	ding := d.Command("st2", "ding", "--identity", "box.dev", "--interval", "3600000")
	if err := ding.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = ding.Process.Kill(), ding.Wait() })
	testkit.Eventually(t, "DING runs", func() bool { return d.Run("st2", "status", "box.dev") == "available\n" })
	d.attach()
	return d
}

func (d *desk) attach() {
	client := d.Command("pty", "attach", "box.dev")
	keyboard, err := pty.StartWithSize(client, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		d.t.Fatal(err)
	}
	d.client, d.keyboard = client, keyboard
	d.t.Cleanup(func() { _, _, _ = client.Process.Kill(), client.Wait(), keyboard.Close() })
	go func() { _, _ = io.Copy(io.Discard, keyboard) }()
	testkit.Eventually(d.t, "the client is attached", func() bool {
		return strings.Contains(d.Run("pty", "stats", "--json", "box.dev"), `"attached":1`)
	})
}

func (d *desk) press(keys string) {
	if _, err := d.keyboard.WriteString(keys); err != nil {
		d.t.Error(err)
	}
}

func (d *desk) draft(text string) {
	d.press(text)
	testkit.Eventually(d.t, "the draft shows", func() bool { return strings.HasSuffix(d.Run("pty", "peek", "--plain", "box.dev"), text+"\n") })
}

func (d *desk) sendHeld(subject string) {
	name := strings.TrimSpace(d.Run("st2", "message", "send", "box.dev", "--as", "lead", "--subject", subject, "-m", "x"))
	testkit.Eventually(d.t, "the mail is held", func() bool { return d.Run("st2", "message", "status", name) == "held: draft\n" })
}

var wholeNotice = regexp.MustCompile(`^(?:\x1b\[200~)?\[DING\] new st2 message: \[id:\w{6}\] (\S+) \(from lead\); check your inbox(?:\x1b\[201~)?$`)

// lines waits until the program has read n lines. A notice shows as "<subject>".
func (d *desk) lines(n int) []string {
	var lines []string
	testkit.Eventually(d.t, fmt.Sprint("the program has read ", n, " lines"), func() bool {
		data, _ := os.ReadFile(filepath.Join(d.Dir, "got"))
		lines = strings.Split(string(data), "\n")
		return len(lines) > n
	})
	for i, line := range lines {
		lines[i] = wholeNotice.ReplaceAllString(line, "<$1>")
	}
	return lines[:len(lines)-1]
}

// eachProgram runs a test on the kernel's line editor, and on readline.
func eachProgram(t *testing.T, test func(t *testing.T, d *desk)) {
	for _, program := range [][]string{
		{"sh", "-c", "exec cat > got"},
		{"bash", "-c", `while IFS= read -erp '> ' line; do printf '%s\n' "$line" >> got; done`},
	} {
		t.Run(program[0], func(t *testing.T) {
			if _, err := exec.LookPath(program[0]); err != nil {
				t.Skipf("%s is not installed", program[0])
			}
			t.Parallel()
			test(t, newDesk(t, program...))
		})
	}
}

func TestAHalfTypedLineHoldsMailUntilItIsSubmittedOrErased(t *testing.T) {
	eachProgram(t, func(t *testing.T, d *desk) {
		d.draft("check the log")
		d.press("\x1c") // The draft outlasts its author's visit.
		if err := d.client.Wait(); err != nil {
			t.Fatal(err)
		}
		d.sendHeld("first")
		d.attach()
		d.press(" again\r")
		d.lines(2)
		d.draft("never mind")
		d.sendHeld("second")
		d.press("\x15")
		if diff := cmp.Diff([]string{"check the log again", "<first>", "<second>"}, d.lines(3)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTypingWhileMailPoursInLosesAndMixesNothing(t *testing.T) {
	const lineCount, mailCount = 60, 60
	eachProgram(t, func(t *testing.T, d *desk) {
		var typed, sent []string
		var group sync.WaitGroup
		group.Go(func() {
			for n := range mailCount {
				subject := fmt.Sprint("mail-", n)
				if out, err := d.Command("st2", "message", "send", "box.dev", "--as", "lead", "--subject", subject, "-m", "x").CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, out)
				}
				sent = append(sent, "<"+subject+">")
			}
		})
		random := rand.New(rand.NewPCG(4, 2))
		keys := []rune("abcdefghijklmnopqrstuvwxyz0123456789 .,;$>#é東")
		for range lineCount {
			line := "t"
			d.press(line)
			for range random.IntN(12) {
				// The pauses are the typist's rhythm: nothing waits on them.
				time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
				key := string(keys[random.IntN(len(keys))])
				line += key
				d.press(key)
			}
			d.press("\r")
			typed = append(typed, line)
			time.Sleep(time.Duration(random.IntN(15)) * time.Millisecond)
		}
		group.Wait()
		got := d.lines(lineCount + mailCount)
		isNotice := func(line string) bool { return strings.HasPrefix(line, "<") }
		if diff := cmp.Diff(typed, slices.DeleteFunc(slices.Clone(got), isNotice)); diff != "" {
			t.Errorf("typed lines:\n%s", diff)
		}
		if diff := cmp.Diff(sent, slices.DeleteFunc(got, func(line string) bool { return !isNotice(line) })); diff != "" {
			t.Errorf("notices:\n%s", diff)
		}
	})
}
