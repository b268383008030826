package kdl

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Each of escapeLetters, after a backslash, stands for its match in escaped.
const (
	escapeLetters = `"\bfnrts`
	escaped       = "\"\\\b\f\n\r\t "
)

// Quote returns text as an ordinary quoted string on one line. Bytes that are
// not UTF-8 become U+FFFD.
func Quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune(escaped, r); {
		case i >= 0 && r != ' ':
			out.WriteString(`\` + escapeLetters[i:i+1])
		case isBanned(r) || isNewline(r) || unicode.IsControl(r):
			fmt.Fprintf(&out, `\u{%x}`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}

func (p *parser) atString() bool {
	rest := p.rest()
	for strings.HasPrefix(rest, "#") {
		rest = rest[1:]
	}
	return strings.HasPrefix(rest, `"`)
}

// quoted reads a string in any of its four quoted forms.
func (p *parser) quoted() string {
	start := p.pos
	p.pos += strings.IndexByte(p.rest(), '"')
	hashes := p.src[start:p.pos]
	raw := hashes != ""
	multi := p.take(`"""`)
	closer := `"`
	if multi {
		closer = `"""`
		width := newlineWidth(p.rest())
		if p.pos += width; width == 0 {
			p.fail(start, `a multi-line string starts on the line after its """: remove what follows them, spaces too`)
		}
	} else {
		p.pos++
	}
	body := p.body(start, closer+hashes, raw, multi)
	if multi && p.fault == "" {
		body = p.dedent(body)
	}
	if raw || p.fault != "" {
		return body
	}
	return unescape(body)
}

// body reads through the closer. It drops escaped whitespace and checks the
// other escapes, but leaves those in place: indentation comes off first.
func (p *parser) body(start int, closer string, raw, multi bool) string {
	var kept []byte
	from := p.pos
	for {
		p.skip(isPlainText)
		switch r := p.peek(); {
		case r == '"' && strings.HasPrefix(p.rest(), closer):
			text := p.src[from:p.pos]
			p.pos += len(closer)
			if kept == nil {
				return text
			}
			return string(kept) + text
		case r == endOfFile:
			p.fail(start, "this string never ends: close it with %.20s", closer)
			return ""
		case !multi && isNewline(r):
			p.fail(start, `this string is still open at the end of the line: close it with %.20s, or use """ for several lines`, closer)
			return ""
		case r == '\\' && !raw:
			after := p.rest()[1:]
			if rest := strings.TrimLeftFunc(after, func(r rune) bool { return isSpace(r) || isNewline(r) }); len(rest) < len(after) {
				kept = append(kept, p.src[from:p.pos]...)
				p.pos = len(p.src) - len(rest)
				from = p.pos
			} else if _, width := escape(after); width > 0 {
				p.pos += 1 + width
			} else {
				p.fail(p.pos, `unknown escape: write \\ for a backslash, or use a raw string #"…"#`)
			}
		default:
			p.pos += utf8.RuneLen(r)
		}
	}
}

// escape decodes what follows a backslash. Its width is zero if it is invalid.
func escape(s string) (r rune, width int) {
	const longest = len("u{10ffff}")
	if s == "" {
		return 0, 0
	}
	if i := strings.IndexByte(escapeLetters, s[0]); i >= 0 {
		return rune(escaped[i]), 1
	}
	code, opened := strings.CutPrefix(s[:min(len(s), longest)], "u{")
	code, _, closed := strings.Cut(code, "}")
	n, err := strconv.ParseUint(code, 16, 32)
	if !opened || !closed || err != nil || !utf8.ValidRune(rune(n)) {
		return 0, 0
	}
	return rune(n), len(code) + len("u{}")
}

func unescape(body string) string {
	before, after, found := strings.Cut(body, `\`)
	if !found {
		return body
	}
	out := make([]byte, 0, len(body))
	for ; found; before, after, found = strings.Cut(after, `\`) {
		r, width := escape(after)
		out, after = utf8.AppendRune(append(out, before...), r), after[width:]
	}
	return string(append(out, before...))
}

// dedent takes the closing line's indentation off every other line.
func (p *parser) dedent(body string) string {
	var lines []string
	for end := strings.IndexFunc(body, isNewline); end >= 0; end = strings.IndexFunc(body, isNewline) {
		lines = append(lines, body[:end])
		body = body[end+newlineWidth(body[end:]):]
	}
	indent := body
	blank := func(line string) bool { return strings.TrimLeftFunc(line, isSpace) == "" }
	if !blank(indent) {
		p.fail(p.pos-1, `the closing """ must be on a line of its own`)
	}
	for i, line := range lines {
		rest, indented := strings.CutPrefix(line, indent)
		if blank(line) {
			rest = ""
		} else if !indented {
			p.fail(p.pos-1, `line %d of this string must start with the same spaces and tabs as its closing """`, i+1)
		}
		lines[i] = rest
	}
	return strings.Join(lines, "\n")
}
