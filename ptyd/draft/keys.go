package draft

import (
	"strconv"
	"strings"
)

// key is what a piece of input means to the guard.
type key int

const (
	// noKey is an unfinished sequence, or something that the terminal says by
	// itself: focus, mouse, a query's reply, a key's release.
	noKey key = iota
	textKey
	// pasteKey is a paste's bracket or any byte between the brackets.
	pasteKey
	returnKey
	lineFeedKey
	// newLineKey is Return with a modifier, which composers take as a line break.
	newLineKey
	// With escapeKey and interruptKey, which is Ctrl-C, people stop what a program is doing.
	escapeKey
	interruptKey
	// leftKey moves the cursor back over text. tailKey moves it to the line's
	// end, or erases up to there.
	leftKey
	tailKey
	// controlKey is any other key. It may erase, move, or recall a line.
	controlKey
)

type scanState int

const (
	inGround scanState = iota
	inEscape
	inCSI
	inSS3
	inMouse
	inString
	inPaste
)

// The brackets around a paste.
const (
	PasteStart = "\x1b[200~"
	PasteEnd   = "\x1b[201~"
)

const (
	esc   = 0x1b
	ctrlC = 0x03
	// Parameters past this are dropped: no key has so many.
	maxParams = 48
)

// scanner tells keys from the rest of a terminal's input, split anywhere.
type scanner struct {
	state  scanState
	params []byte
	// count is the progress through a mouse report or a paste's closing bracket.
	count int
	// char is the character of the last textKey, if it was ASCII.
	char byte
}

// midSequence is true while it is open whether a key was pressed.
func (s *scanner) midSequence() bool { return s.state != inGround && s.state != inPaste }

// abandon ends a sequence whose rest never came. It was a key after all:
// Escape, or Alt with a character, and whatever followed was typing.
func (s *scanner) abandon() key {
	was := s.state
	s.state, s.char = inGround, 0
	if was == inEscape {
		return escapeKey
	}
	return textKey
}

func (s *scanner) scan(b byte) key {
	switch s.state {
	case inEscape:
		return s.afterEscape(b)
	case inCSI:
		return s.csi(b)
	case inSS3:
		s.state = inGround
		if b == 'M' { // The keypad's Enter.
			return returnKey
		}
		return cursorKey(b)
	case inMouse:
		if s.count++; s.count == 3 {
			s.state = inGround
		}
		return noKey
	case inString:
		return s.controlString(b)
	case inPaste:
		return s.paste(b)
	}
	return s.ground(b)
}

func (s *scanner) ground(b byte) key {
	switch {
	case b == esc:
		s.state = inEscape
		return noKey
	case b == '\r':
		return returnKey
	case b == '\n':
		return lineFeedKey
	case b == ctrlC:
		return interruptKey
	case b < ' ' || b == 0x7f:
		return withCtrl(int(b) + 'a' - 1)
	}
	s.char = b
	return textKey
}

func withCtrl(letter int) key {
	switch letter {
	case 'a', 'b':
		return leftKey
	case 'e', 'k':
		return tailKey
	}
	return controlKey
}

// cursorKey goes by the last byte of a key's sequence.
func cursorKey(final byte) key {
	switch final {
	case 'D', 'H':
		return leftKey
	case 'F':
		return tailKey
	}
	return controlKey
}

func (s *scanner) afterEscape(b byte) key {
	s.state = inGround
	switch b {
	case '[':
		s.state, s.params = inCSI, s.params[:0]
	case 'O':
		s.state = inSS3
	case ']', 'P', '_':
		s.state, s.count = inString, 0
	case esc:
		s.state = inEscape
		return escapeKey
	case '\r', '\n':
		return newLineKey
	case 'b':
		return leftKey
	default:
		return controlKey
	}
	return noKey
}

// controlString skips a reply such as a colour or a version.
func (s *scanner) controlString(b byte) key {
	afterEscape := s.count == 1
	s.count = 0
	switch {
	case b == '\a', afterEscape && b == '\\':
		s.state = inGround
	case afterEscape, b < ' ' && b != esc:
		return s.abandon()
	case b == esc:
		s.count = 1
	}
	return noKey
}

func (s *scanner) paste(b byte) key {
	switch b {
	case PasteEnd[s.count]:
		if s.count++; s.count == len(PasteEnd) {
			s.state = inGround
		}
	case esc:
		s.count = 1
	default:
		s.count = 0
	}
	return pasteKey
}

func (s *scanner) csi(b byte) key {
	if b >= ' ' && b < '@' {
		if len(s.params) < maxParams {
			s.params = append(s.params, b)
		}
		return noKey
	}
	s.state, s.count = inGround, 0
	params := string(s.params)
	switch {
	case b < ' ' || b > '~':
		return s.abandonAt(b)
	case b == 'M' && params == "":
		s.state = inMouse
		return noKey
	case b == '~' && params == "200":
		s.state = inPaste
		return pasteKey
	case strings.ContainsAny(params, "<=>?"), strings.IndexByte("IOMRnty", b) >= 0:
		return noKey
	}
	return s.encodedKey(strings.Split(params, ";"), b)
}

func (s *scanner) abandonAt(b byte) key {
	k := s.abandon()
	if b == esc {
		s.state = inEscape
	}
	return k
}

// The kitty keyboard protocol's numbers.
const (
	kittyRelease                          = "3"
	kittyShift, kittyCtrl, kittyLocks     = 1, 4, 64 | 128
	kittyKeypadEnter                      = 57414
	kittyFirstFunction, kittyLastFunction = 57344, 63743
	kittyFirstModifier, kittyLastModifier = 57441, 57454
)

// encodedKey reads the kitty protocol's CSI code;modifiers:event u, xterm's
// CSI 27;modifiers;code ~, and the older sequences, which are all control keys.
func (s *scanner) encodedKey(fields []string, final byte) key {
	fields = append(fields, "", "")
	codeField, _, _ := strings.Cut(fields[0], ":")
	modifierField, event, _ := strings.Cut(fields[1], ":")
	switch {
	case event == kittyRelease:
		return noKey
	case final == '~' && codeField == "27":
		codeField = fields[2]
	case final == '~' && (codeField == "1" || codeField == "7"): // Home.
		return leftKey
	case final != 'u':
		return cursorKey(final)
	}
	code, _ := strconv.Atoi(codeField)
	modifiers, _ := strconv.Atoi(modifierField)
	modifiers = max(modifiers-1, 0) &^ kittyLocks
	switch enter := code == '\r' || code == kittyKeypadEnter; {
	case code >= kittyFirstModifier && code <= kittyLastModifier:
		return noKey
	case enter && modifiers == 0:
		return returnKey
	case enter:
		return newLineKey
	case code == esc && modifiers == 0:
		return escapeKey
	case code == 'c' && modifiers == kittyCtrl:
		return interruptKey
	case modifiers == kittyCtrl:
		return withCtrl(code)
	case code < ' ', code == 0x7f, modifiers&^kittyShift != 0, code >= kittyFirstFunction && code <= kittyLastFunction:
		return controlKey
	}
	s.char = byte(min(code, 0x80))
	return textKey
}
