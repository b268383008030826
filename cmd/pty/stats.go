package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// statsAtOnce lets silent holders use up their time together.
const statsAtOnce = 128

type statsCmd struct {
	JSON bool   `name:"json" help:"Print JSON: an object for one session, else an array."`
	All  bool   `help:"Include dead sessions."`
	Ref  string `arg:"" optional:"" help:"A session's id or display name. Default: all that are running."`
}

func (*statsCmd) Help() string { return "Example: pty stats --json web" }

// report is one session's entry, in one of three shapes.
type report interface{ String() string }

type liveReport wire.Stats

type deadReport struct {
	Name     store.ID          `json:"name"`
	Status   store.Status      `json:"status"`
	ExitCode *int              `json:"exitCode"`
	ExitedAt *string           `json:"exitedAt"`
	Tags     map[string]string `json:"tags,omitempty"`
}

type silentReport struct {
	Name  store.ID `json:"name"`
	Error string   `json:"error"`
}

func (c *statsCmd) Run(g *globals) error {
	sessions, err := c.sessions(g.client())
	if err != nil {
		return err
	}
	reports := make([]report, len(sessions))
	var asking errgroup.Group
	asking.SetLimit(statsAtOnce)
	for i, s := range sessions {
		asking.Go(func() error {
			reports[i] = reportOn(g.client(), s)
			return nil
		})
	}
	_ = asking.Wait()
	switch {
	case c.JSON && c.Ref != "":
		return printJSON(reports[0])
	case c.JSON:
		return printJSON(reports)
	}
	var texts []string
	for _, r := range reports {
		texts = append(texts, r.String())
	}
	_, err = fmt.Println(cmp.Or(strings.Join(texts, "\n\n"), "No running sessions."))
	return err
}

func (c *statsCmd) sessions(sessions client.Client) ([]store.Session, error) {
	if c.Ref != "" {
		s, err := sessions.Resolve(c.Ref)
		return []store.Session{s}, err
	}
	all, err := sessions.List()
	return slices.DeleteFunc(all, func(s store.Session) bool { return s.Status.Dead() && !c.All }), err
}

func reportOn(c client.Client, s store.Session) report {
	if s.Status.Dead() {
		row := client.RowOf(s)
		return deadReport{Name: s.ID, Status: s.Status, ExitCode: row.ExitCode, ExitedAt: row.ExitedAt, Tags: s.Tags}
	}
	stats, err := c.Stats(context.Background(), s.ID)
	if err != nil {
		return silentReport{Name: s.ID, Error: cmp.Or(s.Problem, err.Error())}
	}
	return liveReport(stats)
}

func (r silentReport) String() string {
	return fmt.Sprintf("Session: %s\n  Error:    %s", r.Name, r.Error)
}

func (r deadReport) String() string {
	text := fmt.Sprintf("Session: %s\n  Status:   %s", r.Name, r.Status)
	if r.ExitCode != nil {
		text += fmt.Sprintf(" with code %d", *r.ExitCode)
	}
	return text
}

func (r liveReport) String() string {
	process := func(pid *int, use *wire.Resources) string {
		switch {
		case pid == nil:
			return "exited"
		case use == nil:
			return fmt.Sprintf("pid %d", *pid)
		}
		return fmt.Sprintf("pid %d, %d KiB, %.1f%% CPU", *pid, use.RSSKB, use.CPUPercent)
	}
	return fmt.Sprintf(`Session: %s
  Uptime:   %v
  Program:  %s
  Holder:   %s, version %s
  Terminal: %d rows, %d columns, %d lines of scrollback
  Clients:  %d attached, %d read-only
  Output:   %s
  Draft:    %s`,
		r.Name, time.Duration(r.UptimeSeconds)*time.Second, process(r.Process.PID, r.Process.Resources),
		process(&r.Daemon.PID, r.Daemon.Resources), cmp.Or(r.HolderVersion, "unknown"),
		r.Terminal.Rows, r.Terminal.Cols, r.Terminal.ScrollbackUsed, r.Clients.Attached, r.Clients.ReadOnly,
		*cmp.Or(r.LastOutputAt, new("none yet")), cmp.Or(r.Draft, wire.DraftUnknown))
}
