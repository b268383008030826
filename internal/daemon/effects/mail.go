package effects

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// tailLines is how much of a task's output goes into a fault.
const tailLines = 40

func (p *Performer) openEpisode(e messages.OpenEpisode) messages.EpisodeOpened {
	if e.Tail.Exists() {
		e.Fault.Output = p.Tail(e.Tail, e.Declared)
	}
	episode, repeat, err := p.faults.Begin(e.Fault)
	return messages.EpisodeOpened{Episode: episode, Repeat: repeat, Err: text(err)}
}

// PlainText removes from a task's output whatever a terminal would act on.
func PlainText(output string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(output))
}

// Tail returns a task's last output as plain text, without its secrets.
func (p *Performer) Tail(gen messages.Generation, t messages.Target) string {
	var output string
	if gen.Kind == spec.PTY {
		output = p.current().terminals.Tail(gen.Task)
	} else {
		output = p.Kernel.Tail(LogPath(p.Scope.Catalog, gen.Task))
	}
	output = PlainText(output)
	if len(t.Task.EnvFiles) > 0 {
		launch, err := p.Lower(t)
		if err != nil {
			return "" // Its secrets are unknown.
		}
		output = p.Kernel.Mask(output, launch.EnvFiles)
	}
	lines := strings.Split(strings.TrimRight(output, "\n"), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}

func (p *Performer) inspectInbox(e messages.InspectInbox) messages.InboxInspected {
	if _, fixed := p.Declarations.(Fixed); fixed && e.Supervisor != nil {
		return messages.InboxInspected{Unable: "the faults of a single-file spec go to the operator"}
	}
	return p.inspectAcrossHosts(e)
}

func (p *Performer) fileEpisodes(e messages.FileEpisodes) messages.EpisodesFiled {
	if e.Supervisor != nil {
		defer p.Poke(e.Supervisor.ID)
		return p.faults.File(e.Supervisor, e.Episodes)
	}
	return p.faults.Page(e.Episodes, func(lines []byte) error {
		if e.Command == "" {
			return nil // `st2 faults` is all that the operator has asked for.
		}
		if err := p.Kernel.Shell(e.Command, lines); err != nil {
			return fmt.Errorf("on-escalation: %w", err)
		}
		return nil
	})
}

func (p *Performer) settleInbox(a *spec.Agent) error {
	box := p.Bus.Agent(a.Source.Dir)
	// Mail in a shared folder may be another's. Only the rare full inbox pays for that search.
	if unread, err := box.Names(bus.Inbox); err == nil && len(unread) == 0 || p.current().fleet.Housemate(a) != nil {
		return nil
	}
	if _, err := box.Settle(); err != nil {
		return fmt.Errorf("cannot settle the inbox of %s: %w", a.BusIdentity(), err)
	}
	return nil
}
