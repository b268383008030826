package faults

import (
	"fmt"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"

	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// inFull is how many faults of a digest are given with their output. A model
// reads the digest, and 500 tails would fill its context.
const inFull = 5

// letter is the message about some episodes.
func (s Store) letter(name bus.Name, episodes []messages.Episode, names catalog.Names) bus.Message {
	m := bus.Message{Name: name, From: bus.FromHost(s.host), Subject: names.Text(episodes[0].Summary)}
	if len(episodes) > 1 {
		m.Subject = fmt.Sprintf("%d faults, first %s", len(episodes), m.Subject)
	}
	var body strings.Builder
	for i, e := range episodes {
		if e = Named(e, names); !slices.Contains(m.Tags, string(e.Kind)) {
			m.Tags = append(m.Tags, string(e.Kind))
		}
		if i < inFull {
			body.WriteString(Describe(e) + "\n")
		} else {
			fmt.Fprintf(&body, "- %s (fault %s, task %s)\n", e.Summary, e.ID, e.Task)
		}
	}
	if len(episodes) > inFull {
		body.WriteString("\n`st2 faults --json` has the cause and output of each.\n")
	}
	body.WriteString("Archive this message once you have taken it on. Otherwise it goes one level up.\n")
	m.Body = body.String()
	return m
}

// Named rewrites what st2 has said of a fault, for people. The task's own output stays as it is.
func Named(e messages.Episode, names catalog.Names) messages.Episode {
	e.Summary, e.Cause, e.Recovery = names.Text(e.Summary), names.Text(e.Cause), names.Command(e.Recovery)
	if names.Text(string(e.Agent)) != string(e.Agent) {
		e.Agent = spec.AgentID(names.Agent(e.Agent))
	}
	e.Task = spec.RuntimeID(names.Text(string(e.Task)))
	return e
}

// Describe is an episode in full, for a person or an agent to read.
func Describe(e messages.Episode) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nfault: %s (%s)\n", e.Summary, e.ID, e.Class)
	if e.Agent != "" {
		fmt.Fprintf(&b, "agent: %s\n", e.Agent)
	}
	if e.Task != "" {
		fmt.Fprintf(&b, "task:  %s\n", e.Task)
	}
	fmt.Fprintf(&b, "cause: %s\n", e.Cause)
	if len(e.Recovery) > 0 {
		fmt.Fprintf(&b, "next:  %s\n", shellword.Join(e.Recovery))
	}
	if output := strings.TrimRight(e.Output, "\n"); output != "" {
		b.WriteString("last output:\n")
		for line := range strings.SplitSeq(output, "\n") {
			fmt.Fprintf(&b, "  | %s\n", line)
		}
	}
	return b.String()
}
