package attach

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"sync"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

const (
	reconnectingNotice = "\r\n[reconnecting… — Ctrl-\\ or Ctrl-C to stop]\r\n"
	// toLastRow keeps the closing line from landing in the middle of a picture.
	toLastRow               = "\x1b[9999;1H"
	saveTitle, restoreTitle = "\x1b[22;0t", "\x1b[23;0t"
)

// display is where a session's frames end up. Its writer keeps the first
// error for Flush to report.
type display struct {
	mu        sync.Mutex
	out       *bufio.Writer
	questions *questions
	// settings are those that the program has made in this terminal.
	settings screen.Settings
	machine  bool
	// escapes is set for plain text, to take the escape sequences out.
	escapes *regexp.Regexp
	// raw: the terminal will not add a carriage return to a line feed.
	raw   bool
	drawn bool
}

func newDisplay(o Options) *display {
	d := &display{questions: &o.Terminal.questions, out: bufio.NewWriterSize(cmp.Or(o.Stream, os.Stdout), 64<<10), machine: o.Stream != nil}
	if o.Follow != nil && o.Follow.Plain {
		// A holder never splits a sequence between frames.
		d.escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])|\a`)
	}
	return d
}

// take shows a frame. It passes a ping on to a terminal that can answer, since
// over ssh our own writes succeed long after the person has gone.
func (d *display) take(f wire.Frame, flush bool) (asked bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if asked = f.Type == wire.Ping && d.questions.canBeAsked(); asked {
		d.questions.asked(false)
		fmt.Fprint(d.out, screen.Roll)
	}
	if d.show(f); flush {
		err = d.out.Flush()
	}
	return asked, err
}

// askColors follows a change of theme, unless the answers would be the program's own colours.
func (d *display) askColors() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drawn && d.questions.canBeAsked() && !d.settings.HasColors() {
		d.questions.asked(true)
		fmt.Fprint(d.out, screen.ProbeColors())
		_ = d.out.Flush()
	}
}

func (d *display) show(f wire.Frame) {
	switch {
	case d.machine:
		if f.Type == wire.Data || f.Type == wire.Screen || f.Type == wire.Geometry || f.Type == wire.Exit {
			header := f.Header()
			_, _ = d.out.Write(header[:])
			_, _ = d.out.Write(f.Payload)
		}
	case f.Type != wire.Data && f.Type != wire.Screen:
	case d.escapes != nil:
		d.showPlain(f)
	default:
		if f.Type == wire.Screen {
			if d.drawn {
				d.reset()
			}
			d.drawn = true
			fmt.Fprint(d.out, saveTitle, screen.Clear)
		}
		d.settings.Note(f.Payload)
		_, _ = d.out.Write(f.Payload)
	}
}

func (d *display) reset() {
	fmt.Fprint(d.out, screen.Reset, d.settings.Undo(), restoreTitle)
	d.settings, d.drawn = nil, false
}

func (d *display) showPlain(f wire.Frame) {
	text := bytes.ReplaceAll(d.escapes.ReplaceAll(f.Payload, nil), []byte("\r\n"), []byte("\n"))
	if f.Type == wire.Screen && len(text) > 0 {
		text = append(text, '\n')
	}
	if d.raw {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	_, _ = d.out.Write(text)
}

func (d *display) reconnecting() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.machine {
		fmt.Fprint(os.Stderr, reconnectingNotice)
		return
	}
	fmt.Fprint(d.out, reconnectingNotice)
	_ = d.out.Flush()
}

// finish gives the terminal back as a shell expects it.
func (d *display) finish(id store.ID, end ending, traits screen.Traits) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.out.Flush() // The status is the program's, whoever is still reading.
	if d.machine {
		if end.how == detached {
			_ = wire.Write(d.out, wire.Frame{Type: wire.Detach})
		}
		return
	}
	if d.drawn {
		d.reset()
		fmt.Fprint(d.out, traits.Restore(), toLastRow)
	}
	switch end.how {
	case exited:
		fmt.Fprintf(d.out, "\r\n[%s exited with code %d]\r\n", id, end.code)
	case detached:
		fmt.Fprint(d.out, "\r\n[detached]\r\n")
	case lost, signalled, failed:
		fmt.Fprint(d.out, "\r\n")
	}
}
