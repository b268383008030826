// Package progress shows a person at a terminal that long work is going on.
// Anywhere but on a terminal's stderr it writes nothing.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	// Work that ends within delay shows nothing.
	delay       = 500 * time.Millisecond
	redrawEvery = 200 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// Line is one line that is redrawn in place.
type Line struct {
	began time.Time
	label string

	mu          sync.Mutex
	timer       *time.Timer
	done, total int
	drawn       bool
}

// Start begins a line, which Stop must end before anything else is printed.
func Start(label string) *Line {
	l := &Line{began: time.Now(), label: label}
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.timer = time.AfterFunc(delay, l.draw)
	}
	return l
}

func (l *Line) draw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil {
		return
	}
	text := l.label
	if l.total > 0 {
		text += fmt.Sprintf(" %d/%d", l.done, l.total)
	}
	text += fmt.Sprintf(" (%s)", time.Since(l.began).Round(time.Second))
	if width, _, _ := term.GetSize(int(os.Stderr.Fd())); width > 1 {
		text = ansi.Truncate(text, width-1, "") // A wrapped line could not be erased.
	}
	fmt.Fprint(os.Stderr, eraseLine, text)
	l.drawn = true
	l.timer.Reset(redrawEvery)
}

// Count says how far the work has got.
func (l *Line) Count(done, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done, l.total = done, total
}

// Say prints a line that stays, on any stderr.
func (l *Line) Say(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	fmt.Fprintln(os.Stderr, text)
}

// Stop removes the line.
func (l *Line) Stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	l.timer = nil
}

func (l *Line) erase() {
	if l.drawn {
		_, _ = io.WriteString(os.Stderr, eraseLine)
		l.drawn = false
	}
}
