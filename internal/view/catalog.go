package view

import (
	"cmp"
	"fmt"
	"io"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/shellword"
)

// Issues writes a line for each.
func Issues(out io.Writer, issues catalog.Issues) {
	for _, issue := range issues {
		label := "WARN "
		if issue.Severity == catalog.Error {
			label = "ERROR"
		}
		fmt.Fprintf(out, "%s  %s\n", label, issue.Detail())
	}
}

// Validation writes the issues, and their count.
func Validation(out io.Writer, v ops.Validation) {
	Issues(out, v.Issues)
	fmt.Fprintf(out, "─ %s, %s across %s\n", human.Count(v.Errors, "error"), human.Count(v.Warnings, "warning"), human.Count(v.Agents, "agent"))
}

// Diff writes the files and fields that differ, and never a value.
func Diff(out io.Writer, d author.Diff) {
	for _, p := range d.Paths {
		fmt.Fprintf(out, "%-8s  %-14s  %s\n", p.Kind, cmp.Or(p.After, p.Before).Class, p.Path)
	}
	for _, a := range d.Agents {
		fmt.Fprintf(out, "%-8s  %-14s  %s.%s\n", a.Kind, "agent", a.Host, a.Identity)
		for _, f := range a.Fields {
			if a.Kind == author.Modified {
				fmt.Fprintf(out, "  %-7s -> %-7s  %s\n", f.Before.State, f.After.State, f.Address)
			}
		}
	}
	fmt.Fprintf(out, "before %s\nafter  %s\n", d.Before, d.After)
}

// Displaced warns of each hand edit that an apply has moved out of its way.
func Displaced(notes io.Writer, r author.ApplyReceipt) {
	for _, d := range r.Displaced {
		fmt.Fprintf(notes, "warning: an apply displaced another version of %s, which is kept as %s: take what you need from it, then delete it\n", d.Path, d.Kept)
	}
}

// Archived writes a line for each agent that moved or could not.
func Archived(out, notes io.Writer, r author.ArchiveReceipt) {
	verb := "archived"
	if r.DryRun {
		verb = "would-archive"
	}
	for _, a := range r.Archived {
		fmt.Fprintln(out, verb, a.BusIdentity, a.From, "->", a.To)
	}
	if len(r.Archived)+len(r.Refused) == 0 {
		fmt.Fprintln(notes, "no agent of this host is retired")
	}
	for _, s := range r.Refused {
		fmt.Fprintf(out, "skipped %s [%s] %s\n", s.BusIdentity, s.Code, s.Message)
	}
}

// Migration writes each new ID and each reference to one.
func Migration(out io.Writer, r author.MigrationReceipt) {
	for _, a := range r.Assigned {
		fmt.Fprintf(out, "id %s %s\n", a.ID, a.Declaration)
	}
	for _, w := range r.Rewrites {
		fmt.Fprintf(out, "supervisor %s -> %s %s\n", w.From, w.To, w.Declaration)
	}
	for _, path := range r.NixOwned {
		fmt.Fprintf(out, "nix-owned %s: make the same change in its Nix source\n", path)
	}
	status := string(r.Status)
	if r.DryRun && r.Status == author.Migrated {
		status = "would-migrate"
	}
	fmt.Fprintf(out, "%s: %s, %s\n", status, human.Count(len(r.Assigned), "ID"), human.Count(len(r.Rewrites), "supervisor reference"))
}

// Variables writes them for a shell to evaluate.
func Variables(out io.Writer, v ops.Variables) {
	fmt.Fprintf(out, "export CATALOG=%s\nexport ST_ROOT=%s\nexport PTY_ROOT=%s\n",
		shellword.Quote(v.Catalog), shellword.Quote(v.BusRoot), shellword.Quote(v.PTYRoot))
}
