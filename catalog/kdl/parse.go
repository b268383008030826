package kdl

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const endOfFile rune = -1

type parser struct {
	src string
	pos int
	// The first fault ends the parse by moving pos to the end of src.
	fault   string
	faultAt int
	items   int
}

// Parse reads a whole document. Its error is an *Error that names the file.
func Parse(file string, data []byte) (*Document, error) {
	src := string(data)
	p := &parser{src: src}
	if strings.HasPrefix(src, bom) {
		p.pos = len(bom)
	}
	p.checkText()
	nodes := p.siblings(0)
	if p.peek() == '}' {
		p.fail(p.pos, "this } closes nothing: remove it")
	}
	if p.fault != "" {
		return nil, &Error{File: file, Position: Locate(src, p.faultAt), Message: p.fault}
	}
	return &Document{Nodes: nodes}, nil
}

func (p *parser) fail(at int, format string, args ...any) {
	if p.fault == "" {
		p.fault, p.faultAt = fmt.Sprintf(format, args...), at
	}
	p.pos = len(p.src)
}

// checkText refuses up front what is illegal everywhere, even in a comment.
func (p *parser) checkText() {
	if len(p.src) > MaxBytes {
		p.fail(0, "the file is larger than %d MiB: split it", MaxBytes>>20)
	}
	start := p.pos
	for i, r := range p.src[start:] {
		switch {
		case ' ' <= r && r <= '~':
		case r == utf8.RuneError && !strings.HasPrefix(p.src[start+i:], "\ufffd"):
			p.fail(start+i, "the file is not UTF-8 text: save it as UTF-8")
			return
		case isBanned(r):
			p.fail(start+i, `the invisible character %U is not allowed: remove it, or write \u{%x} in a quoted string`, r, r)
			return
		}
	}
}

func (p *parser) rest() string { return p.src[p.pos:] }

func (p *parser) peek() rune {
	if p.pos == len(p.src) {
		return endOfFile
	}
	if c := p.src[p.pos]; c < utf8.RuneSelf {
		return rune(c)
	}
	r, _ := utf8.DecodeRuneInString(p.rest())
	return r
}

func (p *parser) take(token string) bool {
	if !strings.HasPrefix(p.rest(), token) {
		return false
	}
	p.pos += len(token)
	return true
}

// skip passes over a run of ASCII, which is most of any file.
func (p *parser) skip(while func(byte) bool) {
	src, pos := p.src, p.pos
	for pos < len(src) && while(src[pos]) {
		pos++
	}
	p.pos = pos
}

// blanks skips spaces and block comments.
func (p *parser) blanks() {
	for {
		p.skip(isBlank)
		switch r := p.peek(); {
		case isSpace(r):
			p.pos += utf8.RuneLen(r)
		case r == '/' && strings.HasPrefix(p.rest(), "/*"):
			p.blockComment()
		default:
			return
		}
	}
}

func (p *parser) blockComment() {
	start := p.pos
	for depth := 0; p.pos < len(p.src); {
		switch {
		case p.take("/*"):
			depth++
		case p.take("*/"):
			if depth--; depth == 0 {
				return
			}
		default:
			p.pos++
		}
	}
	p.fail(start, "this comment never ends: close it with */")
}

// lineEnd takes a newline, with the comment before it if there is one.
func (p *parser) lineEnd() bool {
	comment := p.take("//")
	if comment {
		if end := strings.IndexFunc(p.rest(), isNewline); end >= 0 {
			p.pos += end
		} else {
			p.pos = len(p.src)
		}
	}
	width := newlineWidth(p.rest())
	p.pos += width
	return comment || width > 0
}

// nodeSpace skips what may stand between the parts of a node.
func (p *parser) nodeSpace() {
	for p.blanks(); p.take(`\`); p.blanks() {
		at := p.pos - 1
		if p.blanks(); !p.lineEnd() && p.peek() != endOfFile {
			p.fail(at, `a \ outside a string must end its line: put the text in quotes`)
		}
	}
}

// lineSpace skips what may stand between nodes.
func (p *parser) lineSpace() {
	for p.nodeSpace(); p.lineEnd(); {
		p.nodeSpace()
	}
}

func (p *parser) slashdash() bool {
	at := p.pos
	if !p.take("/-") {
		return false
	}
	p.lineSpace()
	if r := p.peek(); r == endOfFile || r == '}' || r == ';' {
		p.fail(at, "this /- has nothing to comment out: remove it")
	}
	return true
}

// siblings reads nodes up to a "}" or the end of the file.
func (p *parser) siblings(depth int) []Node {
	var nodes []Node
	for p.lineSpace(); p.peek() != endOfFile && p.peek() != '}'; p.lineSpace() {
		dropped := p.slashdash()
		if n := p.node(depth); !dropped {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (p *parser) count() {
	if p.items++; p.items > MaxItems {
		p.fail(p.pos, "the file has more than %d nodes and values: split it", MaxItems)
	}
}

func (p *parser) node(depth int) Node {
	p.count()
	n := Node{Span: Span{Start: p.pos}}
	n.Annotation = p.annotation()
	n.NameSpan.Start = p.pos
	n.Name = p.name("a node name")
	n.NameSpan.End, n.HeadEnd, n.Span.End = p.pos, p.pos, p.pos
	for sawBlock := false; ; n.Span.End = p.pos {
		p.nodeSpace()
		if p.take(";") || p.lineEnd() || p.peek() == '}' || p.peek() == endOfFile {
			n.End = p.pos
			return n
		}
		dropped := p.slashdash()
		switch r := p.peek(); {
		case r == '{' && !dropped && n.HasBlock(), r != '{' && sawBlock:
			p.fail(p.pos, "a node ends with its block: put a ; or a new line after the }")
		case r == '{':
			sawBlock = true
			if children, span := p.block(depth + 1); !dropped {
				n.Children, n.Block = children, span
			}
		case r == '=':
			p.fail(p.pos, `unexpected =: a node is written as name "value", and a property as key="value"`)
		case p.pos == n.Span.End:
			p.fail(p.pos, `unexpected %q: separate values with a space, and put text in quotes (\" for a quote inside)`, r)
		default:
			if e := p.entry(); !dropped {
				n.Entries = append(n.Entries, e)
			}
			n.HeadEnd = p.pos
		}
	}
}

func (p *parser) block(depth int) ([]Node, Span) {
	start := p.pos
	p.pos++
	if depth > MaxDepth {
		p.fail(start, "blocks are nested more than %d deep", MaxDepth)
	}
	children := p.siblings(depth)
	if !p.take("}") {
		p.fail(start, "this block never ends: close it with }")
	}
	return children, Span{start, p.pos}
}

func (p *parser) entry() Entry {
	p.count()
	start := p.pos
	value := p.value()
	end := p.pos
	if p.nodeSpace(); !p.take("=") {
		if p.fault == "" {
			p.pos = end
		}
		return Entry{Value: value, Span: Span{start, end}, ValueSpan: Span{start, end}}
	}
	if value.Kind != String || value.Typed {
		p.fail(start, "the name of a property must be a plain string")
	}
	p.nodeSpace()
	e := Entry{Name: value.Text, Prop: true, ValueSpan: Span{Start: p.pos}}
	e.Value = p.value()
	e.Span, e.ValueSpan.End = Span{start, p.pos}, p.pos
	return e
}

func (p *parser) annotation() Annotation {
	if !p.take("(") {
		return Annotation{}
	}
	p.nodeSpace()
	name := p.name("a type name")
	if p.nodeSpace(); !p.take(")") {
		p.fail(p.pos, "expected ) to close the type")
	}
	p.nodeSpace()
	return Annotation{Type: name, Typed: true}
}

func (p *parser) value() Value {
	v := Value{Annotation: p.annotation()}
	v.Kind, v.Text = p.scalar("a value")
	return v
}

func (p *parser) name(what string) string {
	start := p.pos
	kind, text := p.scalar(what)
	if kind != String {
		p.fail(start, "%s must be a string: put it in quotes", what)
	}
	return text
}

func (p *parser) word() string {
	start := p.pos
	p.skip(isWordByte)
	for r := p.peek(); isIdentifierChar(r); r = p.peek() {
		p.pos += utf8.RuneLen(r)
	}
	return p.src[start:p.pos]
}

func (p *parser) scalar(what string) (Kind, string) {
	start := p.pos
	if p.atString() {
		return String, p.quoted()
	}
	if p.take("#") {
		kind, ok := keyword(p.word())
		if !ok {
			p.fail(start, "unexpected #: a comment starts with //, and the keywords are #true, #false, #null, #inf, #-inf and #nan")
		}
		return kind, p.src[start:p.pos]
	}
	word := p.word()
	_, reserved := keyword(word)
	switch r := p.peek(); {
	case word == "" && (r == endOfFile || isNewline(r)):
		p.fail(start, "expected %s before the end of the line", what)
	case word == "" && r == '{':
		p.fail(start, "expected %s: a { belongs on the same line as its node", what)
	case word == "":
		p.fail(start, "expected %s, found %q: put text in quotes", what, r)
	case reserved:
		p.fail(start, `KDL 2 spells this #%s; for the text, write "%[1]s"`, word)
	case word == "r" && p.atString():
		p.fail(start, `KDL 2 spells a raw string #"…"#, without the r`)
	case looksNumeric(word) && !isNumber(word):
		p.fail(start, "%.40s is not a number: put it in quotes", word)
	case looksNumeric(word):
		return Number, word
	}
	return String, word
}
