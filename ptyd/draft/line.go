package draft

import (
	"unicode"
	"unicode/utf8"
)

// The keys that a terminal's kernel acts on by default, beside Return and Ctrl-C.
const (
	ctrlD, ctrlH, ctrlQ, ctrlR, ctrlS = 0x04, 0x08, 0x11, 0x12, 0x13
	ctrlU, ctrlV, ctrlW, ctrlZ        = 0x15, 0x16, 0x17, 0x1a
	ctrlBackslash, del                = 0x1c, 0x7f
)

// maxLine is where the kernel too stops gathering.
const maxLine = 4096

// kernelLine follows the line that the kernel gathers for a program which reads
// whole ones. Nothing draws that line again, so once output has run over it the
// screen cannot show what an erasure has left. Of each byte it keeps only the kind.
type kernelLine []byteKind

type byteKind byte

const (
	inWord byteKind = iota
	outsideWord
	// trailing is any byte of a character but its first.
	trailing
)

func (l kernelLine) after(b byte) kernelLine {
	switch b {
	case '\r', '\n', ctrlC, ctrlU, ctrlZ, ctrlBackslash:
		return nil
	case del, ctrlH:
		l = l.without(trailing)
		return l[:max(len(l)-1, 0)]
	case ctrlW:
		return l.without(outsideWord).without(inWord)
	case ctrlD, ctrlQ, ctrlR, ctrlS, ctrlV: // Ctrl-D hands the text over, but ends no line.
		return l
	}
	switch {
	case len(l) == maxLine:
		return l
	case !utf8.RuneStart(b):
		return append(l, trailing)
	case b == '_' || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)):
		return append(l, inWord)
	}
	return append(l, outsideWord)
}

// without drops the characters of one kind from the end.
func (l kernelLine) without(kind byteKind) kernelLine {
	for i := len(l) - 1; i >= 0 && (l[i] == kind || l[i] == trailing); i-- {
		if l[i] == kind {
			l = l[:i]
		}
	}
	return l
}

// Overflows reports whether typing keys would make a line longer than limit,
// when the kernel has gathered some bytes of it already.
func Overflows(gathered, limit int, keys []byte) bool {
	line := make(kernelLine, gathered)
	for _, b := range keys {
		if line = line.after(b); b == ctrlD {
			line = nil
		}
		if len(line) > limit {
			return true
		}
	}
	return false
}
