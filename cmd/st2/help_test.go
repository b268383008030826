package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	_ = kong.Visit(newParser(&globals{}, commands()).Model, func(v kong.Visitable, next kong.Next) error {
		if node, ok := v.(*kong.Node); ok && node.Type == kong.CommandNode && !node.Hidden {
			if _, example, _ := strings.Cut(node.Detail, "Example"); !strings.Contains(example, "st2 ") {
				t.Errorf("the help of `st2 %s` has no example", node.Path())
			}
		}
		return next(nil)
	})
}
