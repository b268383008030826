package catalog

import (
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// jobCheck reads check "NAME" "COMMAND" timeout="10m".
func (d *decoder) jobCheck(n *kdl.Node, s *spec.Settings) {
	args, check := n.Args(), spec.Check{Timeout: spec.DefaultCheckTimeout}
	given := func(e kdl.Entry) bool { return isText(e.Value) && strings.TrimSpace(e.Text) != "" }
	if len(args) != 2 || !given(args[0]) || !given(args[1]) || n.HasBlock() {
		d.fail(n, `check takes a name and a command, each in quotes: write check "tests" "make test"`)
		return
	}
	for _, e := range n.Entries {
		if !e.Prop {
			continue
		}
		var err error
		if check.Timeout, err = spec.ParseDuration(e.Text); e.Name != "timeout" || err != nil || check.Timeout == 0 {
			d.fail(n, `a check's one property is a timeout that is longer than zero: write timeout="30m"`)
		}
	}
	if _, again := s.Checks[args[0].Text]; again {
		d.fail(n, "check %q is declared more than once: keep one", args[0].Text)
	}
	if s.Checks == nil {
		s.Checks = map[string]spec.Check{}
	}
	check.Command = args[1].Text
	s.Checks[args[0].Text] = check
}
