package bus

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/internal/dev/testkit"
)

// needs runs a test beside the others, if the programs are installed.
func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	t.Parallel()
}

func (d *desk) send(subject string) string {
	return strings.TrimSpace(d.Run("st2", "message", "send", "box.dev", "--as", "lead", "--subject", subject, "-m", "x"))
}

// reaches waits for a state of a message. One that is delivered goes no further.
func (d *desk) reaches(name, state string) {
	d.t.Helper()
	testkit.Eventually(d.t, "the mail is "+state, func() bool {
		got := d.Run("st2", "message", "status", name)
		if !strings.HasPrefix(got, state) && strings.HasPrefix(got, "delivered") {
			d.t.Fatalf("the mail is %swith this on the screen:\n%s", got, d.screen())
		}
		return strings.HasPrefix(got, state)
	})
}

func (d *desk) screen() string { return d.Run("pty", "peek", "--plain", "box.dev") }

func (d *desk) shows(text string) {
	d.t.Helper()
	testkit.Eventually(d.t, "the screen shows "+text, func() bool { return strings.Contains(d.screen(), text) })
}

func (d *desk) got(want ...string) {
	d.t.Helper()
	if diff := cmp.Diff(want, d.lines(len(want))); diff != "" {
		d.t.Fatal(diff)
	}
}

// gated is a shell command that waits until the test writes to the file "gate".
const gated = "mkfifo gate; echo busy; read _ < gate; "

func TestANoticeAnswersNoQuestion(t *testing.T) {
	const rest = `; echo "$answer" > got; echo; exec cat >> got`
	for name, script := range map[string]string{
		"on its row":  `read -p 'Delete the work? [Y/n] ' answer`,
		"above":       `echo 'Delete the work? [Y/n]'; read answer`,
		"in readline": `read -ep 'Delete the work? [Y/n] ' answer`,
		"for a value": `read -p 'Delete the work of: ' answer`,
	} {
		t.Run(name, func(t *testing.T) {
			needs(t, "bash")
			d := newDesk(t, "bash", "-c", script+rest)
			d.shows("Delete")
			d.reaches(d.send("mail"), "held: the ")
			d.press("n\r")
			d.got("n", "<mail>")
		})
	}
	t.Run("that comes later", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux tells whether a program is reading")
		}
		needs(t, "bash")
		d := newDesk(t, "bash", "-c", gated+`read -p 'Delete the work? [Y/n] ' answer`+rest)
		d.shows("busy")
		d.reaches(d.send("mail"), "held: the program is not reading")
		d.Write("gate", "\n")
		d.shows("Delete")
		d.press("n\r")
		d.got("n", "<mail>")
	})
}

func TestANoticeJoinsNoHereDocument(t *testing.T) {
	for _, shell := range [][]string{{"bash", "--norc"}, {"dash"}} {
		t.Run(shell[0], func(t *testing.T) {
			needs(t, shell[0])
			d := newDesk(t, append([]string{"env", "PS1=[me] "}, shell...)...)
			d.shows("[me]")
			d.press("cat > got <<END\r")
			d.shows("END\n>")
			mail := d.send("mail")
			d.reaches(mail, "held")
			d.press("text\r")
			d.shows("text\n>")
			d.press("END\r")
			d.reaches(mail, "delivered")
			d.got("text")
		})
	}
}

func TestANoticeArrivesOnceAtAProgramThatEntersRawModeLate(t *testing.T) {
	const program = `
import os, sys, termios, tty
os.mkfifo("gate"); print("busy", flush=True); open("gate").read()
tty.setraw(0, getattr(termios, sys.argv[1]))
while True:
    keys = os.read(0, 4096)
    open("got", "ab").write(keys.replace(b"\n", b"<line feed>").replace(b"\r", b"\n"))
`
	for _, when := range []string{"TCSAFLUSH", "TCSANOW"} {
		t.Run(when, func(t *testing.T) {
			needs(t, "python3")
			d := newDesk(t, "python3", "-c", program, when)
			d.shows("busy")
			d.reaches(d.send("first"), "held")
			d.Write("gate", "\n")
			d.reaches(d.send("second"), "delivered")
			d.got("<first>", "<second>")
		})
	}
}

func TestANoticeThatIsFlushedIsTypedAgain(t *testing.T) {
	needs(t, "python3")
	d := newDesk(t, "python3", "-c", `
import os, select, termios, tty
tty.setraw(0); print("raw\r", flush=True)
select.select([0], [], []); termios.tcflush(0, termios.TCIFLUSH)
while True:
    keys = os.read(0, 4096)
    open("got", "ab").write(keys.replace(b"\r", b"\n"))
`)
	d.shows("raw")
	d.reaches(d.send("mail"), "delivered")
	d.got("<mail>")
}

func TestABusyProgramIsInterruptedAndThenReadsEachNotice(t *testing.T) {
	for mode, count := range map[string]int{"icanon": 60, "-icanon": 3} {
		t.Run(mode, func(t *testing.T) {
			needs(t)
			d := newDesk(t, "sh", "-c", "stty "+mode+"; trap 'stty icanon; exec cat > got' INT; "+gated)
			d.shows("busy")
			var first string
			var want []string
			for n := range count {
				if name := d.send(fmt.Sprint(n)); n == 0 {
					first = name
				}
				want = append(want, fmt.Sprint("<", n, ">"))
			}
			d.reaches(first, "held: the program")
			d.press("\x03")
			testkit.Eventually(t, "the interrupt arrives", func() bool {
				_, err := os.Stat(filepath.Join(d.Dir, "got"))
				return err == nil
			})
			d.got(want...)
		})
	}
}

func TestOrdinaryProgramsGetTheirMailWithNoKeyPressed(t *testing.T) {
	for name, c := range map[string]struct {
		program []string
		ready   string
	}{
		"bash":         {[]string{"env", "PS1=[me] ", "bash", "--norc"}, "[me]"},
		"dash":         {[]string{"env", "PS1=$ ", "dash"}, "$"},
		"python3":      {[]string{"env", "TERM=xterm", "python3", "-q"}, ">>>"},
		"node":         {[]string{"env", "TERM=xterm", "node"}, ">"},
		"a timed read": {[]string{"env", "TERM=xterm", "bash", "-c", "while :; do read -t 9 line; done"}, ""},
		"a pipeline":   {[]string{"env", "TERM=xterm", "sh", "-c", "cat | cat > /dev/null"}, ""},
		"select":       {[]string{"env", "TERM=xterm", "python3", "-c", "import select\nwhile select.select([0], [], []): input()"}, ""},
		"poll":         {[]string{"env", "TERM=xterm", "python3", "-c", "import select\np = select.poll(); p.register(0, 1)\nwhile p.poll(): input()"}, ""},
		"epoll":        {[]string{"env", "TERM=xterm", "node", "-e", "process.stdin.resume()"}, ""},
		"full screen":  {[]string{"env", "TERM=xterm", "sh", "-c", `stty raw -echo; printf '\033[?1049hready'; exec cat > got`}, "ready"},
	} {
		t.Run(name, func(t *testing.T) {
			needs(t, c.program[2])
			d := newDesk(t, c.program...)
			d.shows(c.ready)
			d.send("first")
			d.reaches(d.send("second"), "delivered")
		})
	}
}

func TestMailWaitsForAnEditorOrAPagerToEnd(t *testing.T) {
	for program, keys := range map[string][]string{"vi": {"ix", "\x1b", ":wq\r"}, "less": {"j", "q"}} {
		t.Run(program, func(t *testing.T) {
			needs(t, "bash", program)
			d := newDesk(t, "env", "PS1=$ ", "TERM=xterm", "bash", "--norc")
			d.Write("got", "\ntext\n")
			d.shows("$")
			d.press(program + " got\r")
			d.shows("text")
			mail := d.send("mail")
			d.reaches(mail, "held")
			d.Run("pty", "send", "box.dev", "--seq", keys[0], "--seq", strings.Join(keys[1:], ""))
			d.reaches(mail, "delivered")
			d.got(map[string]string{"vi": "x"}[program], "text")
		})
		t.Run(program+" as the program", func(t *testing.T) {
			needs(t, program)
			d := newDesk(t, "sh", "-c", "seq 99 > file; TERM=xterm exec "+program+" file")
			d.shows("20")
			d.reaches(d.send("mail"), "held: "+program+" is in the foreground")
		})
	}
}

func TestASpaceBehindTheCursorIsADraft(t *testing.T) {
	needs(t, "bash")
	d := newDesk(t, "bash", "-c", `while IFS= read -erp '> ' line; do printf '%s\n' "$line" >> got; done`)
	d.shows(">")
	d.Run("pty", "send", "box.dev", "--seq", " ", "--seq", "key:left", "--seq", "")
	d.reaches(d.send("mail"), "held: draft")
	d.press("\r")
	d.got(" ", "<mail>")
}

func TestMailJustAfterARestartGetsOneNotice(t *testing.T) {
	needs(t)
	d := newDesk(t, "sh", "-c", "echo ready; exec cat >> got")
	d.Run("pty", "kill", "box.dev")
	d.Run("pty", "rm", "box.dev")
	d.Run("pty", "run", "-d", "--id", "box.dev", "--", "sh", "-c", "exec cat >> got")
	d.reaches(d.send("first"), "delivered")
	d.reaches(d.send("second"), "delivered")
	d.got("\x1b[200~[DING] unread st2 messages remain; check your inbox\x1b[201~", "<second>")
}

func TestALongLineIsSentWholeOrRefused(t *testing.T) {
	needs(t)
	d := newDesk(t, "sh", "-c", "exec cat > got")
	part := strings.Repeat("x", 1000)
	if out, err := d.Command("pty", "send", "box.dev", strings.Repeat(part, 6)+"\n").CombinedOutput(); err == nil || !strings.Contains(string(out), "whole lines") {
		t.Fatalf("%v: %s", err, out)
	}
	d.Run("pty", "send", "box.dev", strings.Repeat(part+"\x04", 6)+"\n")
	d.got(strings.Repeat(part, 6))
}
