package kdl

import (
	"strings"
	"unicode/utf8"
)

const bom = "\ufeff"

func isSpace(r rune) bool {
	return r == ' ' || r == '\t' || r >= 0xa0 &&
		(r == 0xa0 || r == 0x1680 || 0x2000 <= r && r <= 0x200a || r == 0x202f || r == 0x205f || r == 0x3000)
}

func isNewline(r rune) bool { return '\n' <= r && r <= '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

// isBanned reports a code point that may appear only as an escape.
func isBanned(r rune) bool {
	return r <= 8 || 0xe <= r && r <= 0x1f || r == 0x7f || r == 0x200e || r == 0x200f ||
		0x202a <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069 || r == 0xfeff
}

func isIdentifierChar(r rune) bool {
	switch r {
	case '\\', '/', '(', ')', '{', '}', ';', '[', ']', '"', '#', '=', endOfFile:
		return false
	}
	return !isSpace(r) && !isNewline(r)
}

func isWordByte(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '-' || c == '_' }

func isBlank(c byte) bool { return c == ' ' }

func isPlainText(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// newlineWidth returns the length of the newline that s starts with, or zero.
func newlineWidth(s string) int {
	if strings.HasPrefix(s, "\r\n") {
		return 2
	}
	if r, width := utf8.DecodeRuneInString(s); isNewline(r) {
		return width
	}
	return 0
}

func unsigned(word string) string {
	if word != "" && (word[0] == '+' || word[0] == '-') {
		return word[1:]
	}
	return word
}

// looksNumeric reports a word that must be a number if it is anything.
func looksNumeric(word string) bool {
	word = strings.TrimPrefix(unsigned(word), ".")
	return word != "" && isDigit(word[0])
}

func isNumber(word string) bool {
	const decimal = "0123456789_"
	rest, ok := unsigned(word), true
	take := func(digits string) {
		ok = ok && rest != "" && rest[0] != '_' && strings.IndexByte(digits, rest[0]) >= 0
		rest = strings.TrimLeft(rest, digits)
	}
	for _, radix := range [...]struct{ prefix, digits string }{
		{"0x", decimal + "abcdefABCDEF"}, {"0o", "01234567_"}, {"0b", "01_"},
	} {
		if after, found := strings.CutPrefix(rest, radix.prefix); found {
			rest = after
			take(radix.digits)
			return ok && rest == ""
		}
	}
	take(decimal)
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		take(decimal)
	}
	if rest != "" && rest[0]|0x20 == 'e' {
		rest = unsigned(rest[1:])
		take(decimal)
	}
	return ok && rest == ""
}

// keyword returns the kind of the value that is spelled "#" and word.
func keyword(word string) (Kind, bool) {
	switch word {
	case "true", "false":
		return Bool, true
	case "null":
		return Null, true
	case "inf", "-inf", "nan":
		return Number, true
	}
	return String, false
}
