package attach

import (
	"bytes"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
)

// questions counts what we have asked the terminal ourselves. Each ends with screen.Roll.
type questions struct {
	mu sync.Mutex
	// pending says of each, oldest first, whether it asks for traits.
	pending []bool
	latest  time.Time
	// responsive is set once the terminal has answered anything.
	responsive bool
}

func (q *questions) asked(forTraits bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pending, q.latest = append(q.pending, forTraits), time.Now()
}

// answered closes the oldest one.
func (q *questions) answered() (forTraits bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	forTraits, q.pending, q.responsive = q.pending[0], q.pending[1:], true
	return forTraits
}

func (q *questions) open() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.pending) > 0
}

func (q *questions) canBeAsked() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.responsive
}

// remaining is how much longer a reply is worth waiting for.
func (q *questions) remaining() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) == 0 {
		return 0
	}
	return max(time.Until(q.latest.Add(replyPatience)), 0)
}

// Terminal is this process's standard input and output. Its zero value is ready.
type Terminal struct {
	questions questions
	probed    bool
	traits    screen.Traits
	inputs    chan input
	// ahead is what was typed while a reply was waited for.
	ahead []piece
}

// Describe tells a root what the terminal is like, for a program that may ask
// before we have attached. Keys typed meanwhile are kept for Run.
func (t *Terminal) Describe(root store.Root) {
	if restore, raw := makeRaw(); raw {
		defer restore()
		t.probe()
		t.awaitReplies()
		t.save(root)
	}
}

func (t *Terminal) save(root store.Root) {
	if t.traits != "" && os.MkdirAll(string(root), 0o700) == nil {
		root.SaveTraits(string(t.traits))
	}
}

// makeRaw flushes nothing, so what was typed ahead still arrives.
func makeRaw() (restore func(), ok bool) {
	cooked, err := term.MakeRaw(syscall.Stdin)
	return func() { _ = term.Restore(syscall.Stdin, cooked) }, err == nil // The terminal may be gone by then.
}

// probe needs raw mode, and asks only once.
func (t *Terminal) probe() {
	in, inErr := os.Stdin.Stat()
	out, outErr := os.Stdout.Stat()
	if !t.probed && inErr == nil && outErr == nil && os.SameFile(in, out) {
		t.probed = true
		t.questions.asked(true)
		_, _ = os.Stdout.WriteString("\x1b7" + screen.Probe() + "\x1b8\x1b[J") // Writing the screen tells if this fails.
	}
}

// awaitReplies also keeps them from landing in the shell after a short attach.
func (t *Terminal) awaitReplies() {
	for t.questions.remaining() > 0 {
		select {
		case in := <-t.read():
			t.traits, t.ahead = t.traits.With(in.traits), append(t.ahead, in.pieces...)
		case <-time.After(t.questions.remaining()):
		}
	}
}

// read never closes its channel: the end of input does not detach.
func (t *Terminal) read() <-chan input {
	if t.inputs != nil {
		return t.inputs
	}
	t.inputs = make(chan input)
	reads := make(chan []byte)
	go func() {
		for buffer := make([]byte, 32<<10); ; {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			reads <- bytes.Clone(buffer[:n])
		}
	}()
	go func() {
		for d := new(decoder); ; {
			var data []byte
			var tooLate <-chan time.Time
			if len(d.unfinished) > 0 {
				tooLate = time.After(d.patience(&t.questions))
			}
			select {
			case data = <-reads:
			case <-tooLate:
			}
			t.inputs <- d.decode(data, &t.questions)
		}
	}()
	return t.inputs
}
