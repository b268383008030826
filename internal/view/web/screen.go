package web

import (
	"context"
	"fmt"
	"image/color"
	"strings"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
)

const picturePause = 40 * time.Millisecond

// watcher follows one launch's terminal.
type watcher struct {
	of       messages.Generation
	pictures chan *client.Picture
	cancel   context.CancelFunc
}

// watch turns to t, which may be nil, unless it is there already.
func (w *watcher) watch(ctx context.Context, s *fleet.Snapshot, t *fleet.Task) (turned bool) {
	if t != nil && t.Seen.Generation == w.of {
		return false
	}
	if w.stop(); t == nil {
		return true
	}
	pictures := make(chan *client.Picture, 1)
	ctx, w.cancel = context.WithCancel(ctx)
	w.of, w.pictures = t.Seen.Generation, pictures
	show := func(p client.Picture) { offer(pictures, &p) }
	go persist(ctx, func() error { return client.New(s.PTYRoot).Pictures(ctx, string(t.RuntimeID), picturePause, show) }, func() {})
	return true
}

func (w *watcher) stop() {
	if w.cancel != nil {
		w.cancel()
	}
	*w = watcher{}
}

// firstPicture is nil if the holder does not answer soon.
func firstPicture(ctx context.Context, s *fleet.Snapshot, t *fleet.Task) (first *client.Picture) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = client.New(s.PTYRoot).Pictures(ctx, string(t.RuntimeID), picturePause, func(p client.Picture) {
		first = &p
		cancel()
	})
	return first
}

// run is text in one pen. The colours are CSS values, which the script applies:
// the security policy allows no style attribute.
type run struct {
	Text          string
	Class, Fg, Bg string
}

// runsOf splits a row of a Picture. A wide character stands alone, so that it can be given its two cells.
func runsOf(row string) (runs []run) {
	for _, line := range uv.NewStyledString(row).Lines(ansi.GraphemeWidth) {
		var text strings.Builder
		for i, cell := range line {
			text.WriteString(cell.Content)
			if i+1 < len(line) && cell.Width < 2 && line[i+1].Width < 2 && line[i+1].Style.Equal(&cell.Style) {
				continue
			}
			runs = append(runs, newRun(text.String(), cell))
			text.Reset()
		}
	}
	return runs
}

func newRun(text string, cell uv.Cell) run {
	pen := cell.Style
	r := run{Text: text, Fg: cssColour(pen.Fg, ""), Bg: cssColour(pen.Bg, "")}
	if pen.Attrs&uv.AttrReverse != 0 {
		r.Fg, r.Bg = cssColour(pen.Bg, "var(--screen)"), cssColour(pen.Fg, "var(--on-screen)")
	}
	for _, class := range []struct {
		name string
		on   bool
	}{
		{"bold", pen.Attrs&uv.AttrBold != 0}, {"faint", pen.Attrs&uv.AttrFaint != 0}, {"italic", pen.Attrs&uv.AttrItalic != 0},
		{"struck", pen.Attrs&uv.AttrStrikethrough != 0}, {"concealed", pen.Attrs&uv.AttrConceal != 0},
		{"underlined", pen.Underline != uv.UnderlineNone}, {"wide", cell.Width > 1},
	} {
		if class.on {
			r.Class = strings.TrimSpace(r.Class + " " + class.name)
		}
	}
	return r
}

func cssColour(c color.Color, unset string) string {
	switch c := c.(type) {
	case nil:
		return unset
	case ansi.BasicColor:
		return fmt.Sprintf("var(--ansi%d)", c)
	case ansi.IndexedColor:
		if c < 16 {
			return fmt.Sprintf("var(--ansi%d)", c)
		}
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
