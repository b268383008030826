package terminals

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

func (r *rig) guarded(id, messageID, text string, want wire.Outcome) {
	r.t.Helper()
	if want == wire.Sent {
		r.check(r.WaitClean(r.ctx, id))
	}
	if verdict, err := r.SendGuarded(r.ctx, id, wire.Guarded{ID: messageID, Text: text}); err != nil || verdict.Outcome != want {
		r.t.Fatalf("sending %q gave %+v, %v; want %s", text, verdict, err, want)
	}
}

// lineEditor is readline, which draws its own line and asks for bracketed paste.
func (r *rig) lineEditor(id string) {
	if _, err := exec.LookPath("bash"); err != nil {
		r.t.Skip("needs bash")
	}
	r.start(id, `exec bash --norc -c 'while IFS= read -e -r -p "> " line; do printf "%s\n" "$line" >> lines; done'`)
	r.shows(id, ">")
}

func TestAShellsSecondPromptHoldsMailButANewProgramsDoesNot(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	r := newRig(t)
	r.start("a", `PS1='$ ' exec bash --norc`)
	r.shows("a", "$")
	r.keys("a", "cat <<END\r")
	r.shows("a", "END\n>")
	short, cancel := context.WithTimeout(r.ctx, 10*draft.Settle)
	defer cancel()
	if r.WaitClean(short, "a") == nil {
		t.Fatal("clean inside a here-document")
	}
	r.keys("a", "END\r")
	r.check(r.WaitClean(r.ctx, "a"))
	r.keys("a", "PS1='> ' bash --norc\r")
	r.check(r.WaitClean(r.ctx, "a"))
	r.shows("a", "--norc\n>")
}

func TestAHalfTypedLineHoldsMailEvenAfterADetach(t *testing.T) {
	r := newRig(t)
	r.lineEditor("a")
	w := r.window(24, 80)
	attach := w.run("attach", "a")
	w.shows(">")
	w.press("check the log")
	w.shows("check the log")
	r.guarded("a", "m1", "first", wire.Held)
	w.press("\x1c")
	exitStatus(attach)
	r.guarded("a", "m1", "first", wire.Held)
	if got := r.stats("a").Draft; got != wire.DraftPresent {
		t.Errorf("the state is %s", got)
	}
	waiter := r.dial("a", wire.Frame{Type: wire.AwaitClean}, wire.Frame{Type: wire.Status})
	r.expect(waiter.Frames, wire.Status)
	r.keys("a", "\r")
	r.expect(waiter.Frames, wire.AwaitClean)
	r.guarded("a", "m1", "first", wire.Sent)
	r.until("the prompt is back", func() bool { return strings.HasSuffix(r.text("a"), "first\n>") })

	r.keys("a", "never mind")
	r.shows("a", "never mind")
	r.guarded("a", "m1", "first", wire.Repeat)
	r.guarded("a", "m2", "second", wire.Held)
	r.keys("a", "\x15")
	r.check(r.WaitClean(r.ctx, "a"))
	r.guarded("a", "m2", "second", wire.Sent)
	r.until("each line arrived once", func() bool { return r.file("lines") == "check the log\nfirst\nsecond\n" })
}

func TestTypingWhileMailPoursIn(t *testing.T) {
	r := newRig(t)
	r.lineEditor("a")
	w := r.window(24, 80)
	w.run("attach", "a")
	w.shows(">")
	const notices, lines = 60, 25
	var want []string
	for i := range notices {
		want = append(want, fmt.Sprintf("[DING] notice %d", i))
	}
	failed := make(chan error, 1)
	go func(mail []string) {
		var err error
		for len(mail) > 0 && err == nil {
			var verdict wire.Verdict
			verdict, err = r.SendGuarded(r.ctx, "a", wire.Guarded{ID: mail[0], Text: mail[0]})
			switch verdict.Outcome {
			case wire.Held:
				err = r.WaitClean(r.ctx, "a")
			case wire.Repeat: // Each goes twice, as after a lost reply.
				mail = mail[1:]
			}
		}
		failed <- err
	}(slices.Clone(want))
	random := rand.New(rand.NewPCG(3, 4))
	for i := range lines {
		line := fmt.Sprintf("typed %d %x", i, random.Uint64())
		for _, key := range line + "?\x7f\r" {
			w.press(string(key))
		}
		want = append(want, line)
		// The next line begins in the thick of the mail that this one releases.
		r.until("the line arrives", func() bool { return strings.Contains(r.file("lines"), line) })
		r.check(r.WaitClean(r.ctx, "a"))
	}
	r.check(<-failed)
	r.until("all has arrived", func() bool { return strings.Count(r.file("lines"), "\n") >= len(want) })
	got := strings.Split(strings.TrimSuffix(r.file("lines"), "\n"), "\n")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the program got %q", got)
	}
}

func TestWhatASilentProgramReceives(t *testing.T) {
	r := newRig(t)
	for id, c := range map[string]struct{ mode, want string }{
		"plain":     {"", "a [201~ b\rkey"},
		"bracketed": {`\033[?2004h`, "\x1b[200~a [201~ b\x1b[201~\rkey"},
	} {
		r.start(id, `stty raw -echo; printf '`+c.mode+`ready\r\n'; exec cat > `+id)
		r.shows(id, "ready")
		// The key comes while the holder waits to press Return.
		conn := r.dial(id, wire.JSON(wire.GuardedSend, wire.Guarded{ID: "m", Text: "a\x1b[201~\nb"}))
		r.until("the text arrives", func() bool { return r.file(id) != "" })
		r.keys(id, "key")
		r.expect(conn.Frames, wire.GuardedSend)
		r.guarded(id, "m", "again", wire.Repeat)
		r.until("the key arrives", func() bool { return strings.Contains(r.file(id), "key") })
		if r.file(id) != c.want {
			t.Errorf("%s got %q", id, r.file(id))
		}
	}
	if _, err := r.SendGuarded(r.ctx, "plain", wire.Guarded{Text: strings.Repeat("x", wire.MaxGuardedText+1)}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("an oversized line gave %v", err)
	}
}

func TestAPasswordPromptIsNeverClean(t *testing.T) {
	r := newRig(t)
	r.start("a", "mkfifo go; stty -echo; echo Password:; read x < go; stty echo; read x; stty -echo; echo Again:; read x < go")
	r.shows("a", "Password:")
	if verdict, err := r.ClearDraft(r.ctx, "a"); err != nil || verdict.Draft != wire.DraftUnknown {
		t.Errorf("clearing gave %+v, %v", verdict, err)
	}
	r.guarded("a", "m", "mail", wire.Held)
	waiter := r.dial("a", wire.Frame{Type: wire.AwaitClean}, wire.Frame{Type: wire.Status})
	r.expect(waiter.Frames, wire.Status)
	r.Write("go", "\n")
	r.expect(waiter.Frames, wire.AwaitClean)
	r.guarded("a", "m", "mail", wire.Sent)
	r.shows("a", "Again:")
	r.check(r.Stop(r.ctx, "a", ""))
	if err := r.WaitClean(r.ctx, "a"); !errors.Is(err, store.ErrNotRunning) {
		t.Errorf("waiting on an ending session gave %v", err)
	}
}
