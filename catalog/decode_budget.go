package catalog

import (
	"strconv"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

var budgetFields = []field[spec.Budget]{
	{"tokens", 0, (*agentDecoder).tokens, func(v values, b *spec.Budget) { v.put("tokens", numberField, strconv.FormatInt(b.Tokens, 10), false) }},
	durationField("per", 0, func(b *spec.Budget) *time.Duration { return &b.Per }),
}

func (d *agentDecoder) tokens(b *spec.Budget, n *kdl.Node) {
	v, _ := sole(n)
	tokens, whole := v.Int()
	if !whole {
		tokens, _ = strconv.ParseInt(v.Text, 10, 64)
	}
	if b.Tokens = tokens; tokens < 1 {
		d.fail(n, "tokens takes one whole number, such as 5_000_000")
	}
}

func (d *agentDecoder) budget(a *spec.Agent, n *kdl.Node) {
	before := d.errors
	for _, unknown := range readAll(d, budgetFields, "budget", &a.Budget, d.block(n), new(seen)) {
		d.fail(unknown, "a budget takes tokens and per, not %s", unknown.Name)
	}
	switch b := a.Budget; {
	case d.errors > before:
	case b.Tokens == 0 || b.Per == 0:
		d.fail(n, `a budget needs both its parts, as in budget { tokens 5_000_000; per "1d"; }`)
	case b.Per < time.Second || b.Per > spec.LongestBudget:
		d.fail(n, `a budget's period must be from "1s" to "90d"`)
	}
}

func (v values) budget(a *spec.Agent) {
	if a.Budget.Tokens > 0 {
		showAll(v.below("budget"), budgetFields, &a.Budget)
	}
}
