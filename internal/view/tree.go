package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// Limbs draws the lines that lead to each branch of a tree.
func Limbs(tree []fleet.Branch) []string {
	limbs := make([]string, len(tree))
	var indents []string
	for i, b := range tree {
		if b.Depth == 0 {
			continue
		}
		joint, below := "├ ", "│ "
		if b.Last {
			joint, below = "└ ", "  "
		}
		limbs[i] = strings.Join(indents[:b.Depth-1], "") + joint
		indents = append(indents[:b.Depth-1], below)
	}
	return limbs
}

// Paint colours text by its urgency.
func Paint(u fleet.Urgency, text string) string {
	return "\x1b[" + [...]string{fleet.AtRest: "2", fleet.Well: "32", fleet.Doubtful: "33", fleet.Urgent: "1;31"}[u] + "m" + text + "\x1b[m"
}

// Overview writes the supervisor tree with each agent's state, and what to do next.
func Overview(out io.Writer, s *fleet.Snapshot, colour bool) {
	tree := s.Tree()
	names, nameWidth, stateWidth, counts := Limbs(tree), 0, 0, map[fleet.State]int{}
	for i, b := range tree {
		names[i] += bus.OneLine(b.Label())
		nameWidth, stateWidth = max(nameWidth, ansi.StringWidth(names[i])), max(stateWidth, len(b.State))
		counts[b.State]++
	}
	for i, b := range tree {
		state, note := string(b.State), cmp.Or(bus.OneLine(b.Note()), Step(b.Agent))
		if colour {
			state = Paint(b.State.Urgency(), state)
		}
		if b.Mail != nil && b.Inbox > 0 {
			note = strings.TrimSuffix(fmt.Sprintf("%d unread; %s", b.Inbox, note), "; ")
		}
		line := names[i] + strings.Repeat(" ", nameWidth-ansi.StringWidth(names[i])+2) + state + strings.Repeat(" ", stateWidth-len(b.State)+2) + note
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	var tally []string
	for _, state := range fleet.States {
		if counts[state] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	fmt.Fprintf(out, "\n%s in %s: %s\n", human.Count(len(tree), "agent"), s.Scope.Catalog, strings.Join(tally, ", "))
	if len(s.Faults) > 0 {
		fmt.Fprintf(out, "%s: st2 faults\n", human.Count(len(s.Faults), "open fault"))
	}
	if len(s.Errors) > 0 {
		fmt.Fprintf(out, "%s: st2 doctor --quiet\n", human.Count(len(s.Errors), "problem"))
	}
	fmt.Fprintln(out, cmp.Or(s.Advice(), "`st2 top` is the live view, `st2 why AGENT` explains a state, and `st2 --help` lists the commands"))
}

// Welcome says how to begin, to somebody with no agent.
func Welcome(out io.Writer, catalog string) {
	fmt.Fprintf(out, `st2 keeps a declared fleet of coding agents running. %s declares none yet.

  st2 init       make the catalog, with a first agent
  st2 up -d      start it, and keep it running
  st2            see the fleet
  st2 --help     list the commands
`, catalog)
}
