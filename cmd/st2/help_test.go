package main

import (
	"slices"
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

// withoutJSON are the commands that neither list nor report: they hand over another program's output or terminal, or say one word.
var withoutJSON = []string{
	"top", "attach", "logs", "pty", "shell", "ding", "completions", "driver",
	"message archive", "context write", "context append", "service uninstall",
}

func TestEveryCommandThatReportsHasJSON(t *testing.T) {
	for _, leaf := range newParser(&globals{}, commands()).Model.Leaves(true) {
		exempt := slices.ContainsFunc(withoutJSON, func(name string) bool { return strings.HasPrefix(leaf.Path()+" ", name+" ") })
		hasJSON := slices.ContainsFunc(slices.Concat(leaf.AllFlags(true)...), func(f *kong.Flag) bool { return f.Name == "json" })
		if !exempt && !hasJSON {
			t.Errorf("`st2 %s` has no --json", leaf.Path())
		}
	}
}
