package view

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// Shared writes the device ID alone to out, so that a script can take it.
func Shared(out, notes io.Writer, s ops.Shared) {
	fmt.Fprintf(notes, "sharing %s as Syncthing folder '%s'; give this device ID to `st2 sync init --peer` on the other hosts:\n", s.Catalog, s.Folder)
	fmt.Fprintln(out, s.Device)
}

// SyncStatus writes a line for each peer, host, conflict and error.
func SyncStatus(out io.Writer, s ops.SyncStatus) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-9s %s\n", label, bus.OneLine(fmt.Sprintf(format, args...)))
	}
	line("device", "%s", s.Device)
	line("folder", "%s: %s, %s to fetch", s.Folder, s.State, human.Count(s.Backlog, "change"))
	for _, p := range s.Peers {
		link := "not connected"
		if p.Connected {
			link = "connected"
		}
		line("peer", "%s (%.7s): %s, %s to send", cmp.Or(p.Name, "unnamed"), p.Device, link, human.Count(p.Backlog, "change"))
	}
	for _, life := range s.Hosts {
		line("host", "%s: %s", life.Host, life.Describe(time.Now()))
	}
	for _, path := range s.Conflicts {
		line("conflict", "%s", path)
	}
	for _, problem := range s.Errors {
		line("error", "%s", problem)
	}
}

// TakenOver writes what follows from taking an agent over.
func TakenOver(out io.Writer, t ops.TakenOver) {
	if t.Changed {
		fmt.Fprintf(out, "took over %s; its old host stops it once that sees the new declaration\n", t.Address)
	} else {
		fmt.Fprintf(out, "%s waits for no other host, so nothing changes\n", t.Address)
	}
}

// Service writes the settings of an installed unit.
func Service(out, notes io.Writer, s ops.Service) {
	fmt.Fprintf(out, "unit\t%s\ninstalled\ncatalog\t%s\nhost\t%s\npty-root\t%s\nmemory-max-mb\t%d\n", s.Unit, s.Catalog, s.Host, s.PTYRoot, s.MemoryMaxMB)
	Warnings(notes, s.Warnings)
}

// Trusts writes a line for each harness and folder.
func Trusts(out io.Writer, trusts []ops.Trust) {
	for _, t := range trusts {
		verb := "already trusts"
		if t.Changed {
			verb = "now trusts"
		}
		fmt.Fprintf(out, "%s %s %s (%s)\n", t.Harness, verb, t.Dir, t.File)
	}
}
