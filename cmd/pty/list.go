package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

type listCmd struct {
	JSON      bool          `name:"json" help:"Print one JSON array."`
	Status    *store.Status `enum:"running,exited,vanished,unknown" placeholder:"STATUS" help:"Only sessions that are running, exited, vanished or unknown."`
	FilterTag []string      `sep:"none" placeholder:"K=V" help:"Only sessions with this tag."`
	Tags      bool          `help:"Also show the tags that st2 keeps, which start with \"agent.\"."`
	remoteFlag
}

func (*listCmd) Help() string { return "Example: pty list --status running --filter-tag role=agent" }

func (c *listCmd) Run(g *globals) error {
	wanted, err := pairs("tag", c.FilterTag)
	if err != nil {
		return err
	}
	var rows []client.Row
	if c.Remote != "" {
		rows, err = c.Remote.List(context.Background())
	} else {
		rows, err = g.client().Rows()
	}
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row client.Row) bool {
		for key, value := range wanted {
			if has, set := row.Tags[key]; !set || has != value {
				return true
			}
		}
		return c.Status != nil && row.Status != *c.Status
	})
	if c.JSON {
		return printJSON(rows)
	}
	_, err = fmt.Print(c.table(rows))
	return err
}

func (c *listCmd) table(rows []client.Row) string {
	if len(rows) == 0 {
		return "No active sessions.\n"
	}
	var sections []string
	for _, section := range []struct {
		status  store.Status
		heading string
	}{
		{store.Running, "Active sessions:"}, {store.Exited, "Exited sessions:"},
		{store.Vanished, "Vanished sessions:"}, {store.Unknown, "Sessions in an unknown state:"},
	} {
		lines := []string{section.heading}
		for _, row := range rows {
			if row.Status == section.status {
				lines = append(lines, "  "+printable(c.line(row)))
			}
		}
		if len(lines) > 1 {
			sections = append(sections, strings.Join(lines, "\n")+"\n")
		}
	}
	return strings.Join(sections, "\n")
}

func (c *listCmd) line(row client.Row) string {
	line := row.Name
	if row.DisplayName != "" {
		line = row.DisplayName + " (" + row.Name + ")"
	}
	for _, key := range slices.Sorted(maps.Keys(row.Tags)) {
		if c.Tags || !strings.HasPrefix(key, "agent.") {
			line += " #" + key + "=" + row.Tags[key]
		}
	}
	switch {
	case row.Problem != "":
		return line + " — " + row.Problem
	case row.ExitCode != nil:
		line += fmt.Sprintf(" (exited with code %d)", *row.ExitCode)
	case row.PID != nil:
		line += fmt.Sprintf(" (pid: %d)", *row.PID)
	}
	return line + " — " + row.Cwd + " — " + row.Command
}
