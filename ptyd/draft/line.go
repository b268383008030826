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
// screen cannot show what an erasure has left. Of each character it keeps only
// whether it belongs to a word.
type kernelLine []bool

func (l kernelLine) after(b byte) kernelLine {
	switch b {
	case '\r', '\n', ctrlC, ctrlU, ctrlZ, ctrlBackslash:
		return nil
	case del, ctrlH:
		return l[:max(len(l)-1, 0)]
	case ctrlW:
		return l.without(false).without(true)
	case ctrlD, ctrlQ, ctrlR, ctrlS, ctrlV: // Ctrl-D hands the text over, but ends no line.
		return l
	}
	if !utf8.RuneStart(b) || len(l) == maxLine {
		return l
	}
	return append(l, b == '_' || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}

func (l kernelLine) without(inWord bool) kernelLine {
	for len(l) > 0 && l[len(l)-1] == inWord {
		l = l[:len(l)-1]
	}
	return l
}
