package kdl

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// token matches a comment, a string that may lack its end, punctuation or a word.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`//.*|(?s:/\*.*?\*/|#*""".*?"""#*)|#+".*?"#+|"(?:\\.|[^"\\\r\n])*"?|[{};\n]|[^\s{};"\x{feff}]+`)
})

// Salvage guesses at the nodes called top in a file that does not parse. Such a
// node always starts at the top level, and owns all that follows until the next,
// however the braces fall. The nodes have names, values and a start, and no more.
func Salvage(src, top string) []Node {
	var tops []Node
	// open leads from the latest top node to the block that is being read.
	var open []*Node
	var current *Node
	for _, at := range token().FindAllStringIndex(src[:min(len(src), MaxBytes)], MaxItems) {
		switch word := src[at[0]:at[1]]; {
		case strings.HasPrefix(word, "//") || strings.HasPrefix(word, "/*"):
		case word == "\n" || word == ";":
			current = nil
		case word == "}":
			current, open = nil, open[:min(len(open), max(len(open)-1, 1))]
		case word == "{":
			if current != nil && !slices.Contains(open, current) && len(open) < MaxDepth {
				open = append(open, current)
			}
			current = nil
		case current != nil:
			current.addSalvaged(word, at[0])
		case word == top:
			tops = append(tops, Node{Name: word, Span: Span{Start: at[0]}})
			current = &tops[len(tops)-1]
			open = append(open[:0], current)
		case len(open) > 0:
			parent := open[len(open)-1]
			parent.Children = append(parent.Children, Node{Name: word, Span: Span{Start: at[0]}})
			current = &parent.Children[len(parent.Children)-1]
		}
	}
	return tops
}

func (n *Node) addSalvaged(word string, at int) {
	p := parser{src: word}
	p.checkText()
	value := p.value()
	if p.fault != "" || p.pos < len(word) {
		value = Value{Text: strings.Trim(word, `"`)}
	}
	span := Span{at, at + len(word)}
	if last := len(n.Entries) - 1; last >= 0 && n.Entries[last].Span.End == at && strings.HasSuffix(n.Entries[last].Text, "=") {
		n.Entries[last] = Entry{Name: strings.TrimSuffix(n.Entries[last].Text, "="), Prop: true, Value: value, Span: span, ValueSpan: span}
		return
	}
	n.Entries = append(n.Entries, Entry{Value: value, Span: span, ValueSpan: span})
}
