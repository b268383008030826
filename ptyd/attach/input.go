package attach

import (
	"bytes"
	"time"

	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/screen"
)

const (
	// How long the rest of a sequence may take. An ESC alone is mostly the key, which must feel prompt.
	escapePatience   = 20 * time.Millisecond
	sequencePatience = 100 * time.Millisecond
	// replyPatience is how long a terminal is waited for. Later replies still count.
	replyPatience = 500 * time.Millisecond
	// pastePatience keeps a paste whose end was lost from disabling the detach key.
	pastePatience = 2 * time.Second

	esc         = 0x1b
	themeReport = "\x1b[?997;"
)

// piece is a part of the input that is for the session. Its key is zero unless it is a control key.
type piece struct {
	bytes []byte
	key   screen.Key
}

// input is one read, sorted.
type input struct {
	pieces []piece
	// answered: the terminal has finished replying to some queries of ours, with these traits if any.
	answered bool
	traits   screen.Traits
	// themeChanged: the terminal has said that its colours are others.
	themeChanged bool
}

// decoder parts keys and pastes from the terminal's replies, wherever reads split them.
type decoder struct {
	unfinished []byte
	last       time.Time
	// pasting is set between a paste's brackets, and closing is how much of the second has come.
	pasting bool
	closing int
	replies []byte
}

// decode takes a read. With none, it gives up on the rest of what is unfinished.
func (d *decoder) decode(data []byte, q *questions) (in input) {
	giveUp, now := len(data) == 0, time.Now()
	d.pasting, d.last = d.pasting && now.Sub(d.last) < pastePatience, now
	data, d.unfinished = append(d.unfinished, data...), nil
	for len(data) > 0 {
		n, pasted := d.cut(data, q.open())
		if n == 0 && !giveUp {
			d.unfinished = bytes.Clone(data)
			break
		}
		p := piece{bytes: data[:max(n, 1)]}
		data = data[len(p.bytes):]
		switch reply, last := screen.IsReply(p.bytes); {
		case pasted || p.bytes[0] >= ' ':
		case reply && q.open():
			if len(d.replies)+len(p.bytes) <= screen.MaxTraitsBytes {
				d.replies = append(d.replies, p.bytes...)
			}
			if last {
				if q.answered() {
					in.traits = in.traits.With(screen.Traits(d.replies))
				}
				in.answered, d.replies = true, nil
			}
			continue
		default:
			d.pasting, d.closing = string(p.bytes) == draft.PasteStart, 0
			in.themeChanged = in.themeChanged || bytes.HasPrefix(p.bytes, []byte(themeReport))
			p.key, _ = screen.DecodeKey(p.bytes)
		}
		in.pieces = append(in.pieces, p)
	}
	return in
}

// cut is screen.CutInput, but for pastes, runs of text, and Alt with the characters that open a string.
func (d *decoder) cut(data []byte, expectsReplies bool) (n int, pasted bool) {
	if d.pasting {
		for ; n < len(data) && d.pasting; n++ {
			if data[n] != draft.PasteEnd[d.closing] {
				d.closing = 0
			}
			if data[n] == draft.PasteEnd[d.closing] {
				d.closing++
			}
			d.pasting = d.closing < len(draft.PasteEnd)
		}
		return n, true
	}
	for n < len(data) && data[n] >= ' ' {
		n++
	}
	if n > 0 || !expectsReplies && len(data) > 1 && data[0] == esc && data[1] != '[' {
		return max(n, 1), false
	}
	return screen.CutInput(data), false
}

// patience is how long to wait for the rest of what is unfinished.
func (d *decoder) patience(q *questions) time.Duration {
	if len(d.unfinished) == 1 {
		return max(escapePatience, q.remaining())
	}
	return max(sequencePatience, q.remaining())
}
