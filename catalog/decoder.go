package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// maxIssues bounds the errors, and the warnings, that one file can raise.
const maxIssues = 200

// decoder reads the nodes of one file and collects what is wrong with them.
type decoder struct {
	file *File
	src  string
	// code is the code of a plain error.
	code             Code
	errors, warnings int
	// Lines are counted from the last offset that was asked for.
	offset, lines int
}

func (d *decoder) line(at int) int {
	if at >= d.offset {
		d.lines += kdl.CountLines(d.src[d.offset:at])
	} else {
		d.lines -= kdl.CountLines(d.src[at:d.offset])
	}
	d.offset = at
	return d.lines + 1
}

func (d *decoder) report(severity Severity, code Code, at int, format string, args ...any) {
	count := &d.warnings
	if severity == Error {
		count = &d.errors
	}
	if *count++; *count <= maxIssues {
		d.reportAt(severity, code, kdl.Locate(d.src, at), fmt.Sprintf(format, args...))
	}
}

func (d *decoder) reportAt(severity Severity, code Code, pos kdl.Position, message string) {
	issue := Issue{Severity: severity, Code: code, Path: d.file.Rel, Message: fmt.Sprintf("line %d: %s", pos.Line, message)}
	if severity == Error {
		issue.Message = fmt.Sprintf("line %d, column %d: %s", pos.Line, pos.Column, message)
		issue.Excerpt = pos.Excerpt()
	}
	d.file.Issues = append(d.file.Issues, issue)
}

// hidesTask warns of a slip that may have taken a task out of the declaration.
func (d *decoder) hidesTask(code Code, at int, format string, args ...any) {
	d.report(Warning, code, at, format, args...)
	d.file.Issues[len(d.file.Issues)-1].HidesTask = true
}

func (d *decoder) fail(n *kdl.Node, format string, args ...any) {
	d.report(Error, d.code, n.Span.Start, format, args...)
}

// check reports err, or each of the errors that it joins.
func (d *decoder) check(n *kdl.Node, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			d.check(n, each)
		}
	} else if err != nil {
		d.fail(n, "%v", err)
	}
}

// seen remembers the nodes of a block that may stand only once.
type seen []string

// once reports whether n is the first of its name.
func (d *decoder) once(names *seen, n *kdl.Node, code Code) bool {
	if slices.Contains(*names, n.Name) {
		d.report(Error, code, n.Span.Start, "%s is declared more than once: keep one", n.Name)
		return false
	}
	*names = append(*names, n.Name)
	return true
}

// sole returns the argument of a node that has one and nothing else.
func sole(n *kdl.Node) (kdl.Value, bool) {
	if len(n.Entries) != 1 || n.Entries[0].Prop || len(n.Children) > 0 {
		return kdl.Value{Kind: kdl.Null}, false
	}
	return n.Entries[0].Value, true
}

func isText(v kdl.Value) bool { return v.Kind == kdl.String && !strings.Contains(v.Text, "\x00") }

// text reads a node's one string, and reports whether it has one.
func (d *decoder) text(n *kdl.Node) (string, bool) {
	v, _ := sole(n)
	switch {
	case isText(v):
		return v.Text, true
	case v.Kind == kdl.String:
		d.fail(n, "%s cannot hold a NUL character", n.Name)
	case d.file.Format == spec.KDL && len(n.Entries) > 1:
		d.fail(n, "%s takes exactly one string: put it in quotes, and a ; or a new line before the next field", n.Name)
	default:
		d.fail(n, "%s takes exactly one string, in quotes", n.Name)
	}
	return "", false
}

// checked reads a node's one string and holds it to a rule.
func (d *decoder) checked(n *kdl.Node, rule func(string) error) string {
	text, ok := d.text(n)
	if ok {
		d.check(n, rule(text))
	}
	return text
}

func (d *decoder) nonEmpty(n *kdl.Node) string {
	text, ok := d.text(n)
	if ok && text == "" {
		d.fail(n, "%s cannot be empty: give it a value, or remove it", n.Name)
	}
	return text
}

// choice reads a string that must be one of a few.
func choice[T ~string](d *decoder, n *kdl.Node, allowed ...T) T {
	text, ok := d.text(n)
	if !ok {
		return ""
	}
	if !slices.Contains(allowed, T(text)) {
		d.fail(n, "unknown %s %q: use one of %q", n.Name, text, allowed)
		return ""
	}
	return T(text)
}

func (d *decoder) texts(n *kdl.Node) []string {
	var texts []string
	for _, e := range n.Entries {
		if e.Prop || !isText(e.Value) {
			d.report(Error, d.code, e.Span.Start, "%s takes only strings: put each in quotes", n.Name)
			return nil
		}
		texts = append(texts, e.Text)
	}
	return texts
}

func (d *decoder) flag(n *kdl.Node) bool {
	v, _ := sole(n)
	if v.Kind != kdl.Bool && d.file.Format == spec.KDL {
		d.fail(n, "%s takes #true or #false, without quotes", n.Name)
	} else if v.Kind != kdl.Bool {
		d.fail(n, "%s takes true or false, without quotes", n.Name)
	}
	return v.True()
}

// plain reads a string, or a whole number that stands for its digits.
func plain(v kdl.Value) (string, bool) {
	if v.Kind == kdl.Number {
		return v.Text, strings.Trim(strings.TrimPrefix(v.Text, "-"), "0123456789") == ""
	}
	return v.Text, isText(v)
}

func (d *decoder) count(n *kdl.Node, least int) int {
	v, _ := sole(n)
	if i, ok := v.Int(); ok {
		v.Text = strconv.FormatInt(i, 10)
	}
	i, err := strconv.ParseInt(v.Text, 10, 32)
	if err != nil || int(i) < least {
		d.fail(n, "%s takes one whole number, at least %d", n.Name, least)
	}
	return int(i)
}

func (d *decoder) duration(n *kdl.Node) time.Duration {
	v, ok := sole(n)
	if !ok {
		d.fail(n, `%s takes one duration, such as "90s"`, n.Name)
		return 0
	}
	length, err := spec.ParseDuration(v.Text)
	if err != nil {
		d.fail(n, "%s %v", n.Name, err)
	}
	return length
}

// block returns the children of a node that must have nothing else.
func (d *decoder) block(n *kdl.Node) []kdl.Node {
	if len(n.Entries) > 0 && d.file.Format == spec.KDL {
		d.fail(n, `%s takes a block: write %[1]s { key "value" }`, n.Name)
	} else if len(n.Entries) > 0 {
		d.fail(n, "%s takes a table of keys and values", n.Name)
	}
	return n.Children
}

// label returns the name of an agent or a task, and warns of what follows it.
func (d *decoder) label(n *kdl.Node) (name string, found bool) {
	for i, e := range n.Entries {
		if i == 0 && !e.Prop && e.Kind == kdl.String {
			name, found = e.Text, true
		} else if i == 0 && !e.Prop {
			d.fail(n, "the name of this %s must be a string: put it in quotes", n.Name)
		} else {
			d.report(Warning, IgnoredField, e.Span.Start, `%s is ignored: fields go inside the braces, as key "value"`,
				d.src[e.Span.Start:e.Span.End])
		}
	}
	return name, found
}

func isQuote(r rune) bool {
	return unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("`´′″", r)
}

// straightQuotes refuses text in any other quotes than KDL's, which KDL takes
// for a part of the value. With deep it looks at the children too.
func (d *decoder) straightQuotes(n *kdl.Node, deep bool) bool {
	if d.file.Format != spec.KDL {
		return true
	}
	spans := []kdl.Span{n.NameSpan}
	for _, e := range n.Entries {
		spans = append(spans, e.ValueSpan)
	}
	for _, span := range spans {
		if bare := d.src[span.Start:span.End]; !strings.Contains(bare, `"`) && strings.TrimFunc(bare, isQuote) != bare {
			d.report(Error, d.code, span.Start, `%.40s is not in straight double quotes, so its quotes would be part of the value: write "…"`, bare)
			return false
		}
	}
	straight := true
	for i := 0; deep && i < len(n.Children); i++ {
		straight = d.straightQuotes(&n.Children[i], true) && straight
	}
	return straight
}

// withinOneSlip allows one letter changed, added or dropped, or two swapped.
func withinOneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
