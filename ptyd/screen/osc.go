package screen

import (
	"encoding/base64"
	"strings"
	"unicode"
)

const maxLabelBytes = 2048 // Titles and notifications are cut to this.

// command performs an OSC string and reports whether it held queries that have
// now been answered.
func (s *Screen) command(body, terminator string) bool {
	number, rest, _ := strings.Cut(body, ";")
	if s.colorQuery(number, rest, terminator) || s.commandQuery(number, rest, terminator) {
		return true
	}
	s.settings.apply(body)
	switch number {
	case "0", "2":
		s.setTitle(label(rest))
	case "8":
		s.setLink(rest)
	case "9":
		// With a number first, it is a progress report or the like.
		if first, _, more := strings.Cut(rest, ";"); !more || strings.Trim(first, "0123456789") != "" {
			s.notify("osc9", "", rest)
		}
	case "99":
		s.kittyNotification(rest)
	case "777":
		if text, ok := strings.CutPrefix(rest, "notify;"); ok {
			title, body, _ := strings.Cut(text, ";")
			s.notify("osc777", title, body)
		}
	}
	return false
}

// label makes a program's text safe to store, log and send to a terminal.
func label(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, strings.Clone(text))
}

func (s *Screen) setTitle(title string) {
	if title != s.title {
		s.title = title
		s.signal(Event{Kind: TitleChange, Title: title})
	}
}

// stackTitle performs the window operations that save and restore the title.
func (s *Screen) stackTitle(operation, which int) {
	const save, restore, iconOnly = 22, 23, 1
	switch last := len(s.titles) - 1; {
	case which == iconOnly:
	case operation == save:
		s.titles = pushBounded(s.titles, s.title)
	case operation == restore && last >= 0:
		s.setTitle(s.titles[last])
		s.titles = s.titles[:last]
	}
}

func (s *Screen) notify(source, title, body string) {
	if title != "" || body != "" {
		s.signal(Event{Kind: Notification, Title: label(title), Body: label(body), Source: source})
	}
}

// kittyNotification reports each part of an OSC 99 notification as it comes.
func (s *Screen) kittyNotification(text string) {
	keys, payload, _ := strings.Cut(text, ";")
	part := "title"
	for key := range strings.SplitSeq(keys, ":") {
		if value, ok := strings.CutPrefix(key, "p="); ok {
			part = value
		} else if key == "e=1" {
			decoded, _ := base64.StdEncoding.DecodeString(payload) // Keep what does decode.
			payload = string(decoded)
		}
	}
	switch part {
	case "title":
		s.notify("osc99", payload, "")
	case "body":
		s.notify("osc99", "", payload)
	}
}

// paletteColor returns an entry of xterm's default palette.
func paletteColor(index int) int {
	switch {
	case index < 16:
		return [...]int{
			0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
			0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
		}[index]
	case index < 232:
		level, n := [...]int{0, 95, 135, 175, 215, 255}, index-16
		return level[n/36]<<16 | level[n/6%6]<<8 | level[n%6]
	}
	return (8 + 10*(index-232)) * 0x010101
}
