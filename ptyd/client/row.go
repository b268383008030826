package client

import "github.com/st2/st2/ptyd/store"

// Row is a session as `pty list --json` and the remote route give it.
type Row struct {
	Name   store.ID     `json:"name"`
	Status store.Status `json:"status"`
	// PID is the holder's.
	PID         *int              `json:"pid"`
	Command     string            `json:"command"`
	Cwd         string            `json:"cwd"`
	CreatedAt   string            `json:"createdAt"`
	ExitCode    *int              `json:"exitCode"`
	ExitedAt    *string           `json:"exitedAt"`
	Tags        map[string]string `json:"tags,omitempty"`
	DisplayName string            `json:"displayName,omitempty"`
	// Problem says why the status is unknown.
	Problem string `json:"problem,omitempty"`
}

// RowOf describes a session.
func RowOf(s store.Session) Row {
	row := Row{
		Name: s.ID, Status: s.Status, Command: s.DisplayCommand, Cwd: s.Cwd, CreatedAt: s.CreatedAt,
		ExitCode: s.ExitCode, Tags: s.Tags, DisplayName: s.DisplayName, Problem: s.Problem,
	}
	if s.PID != 0 {
		row.PID = new(s.PID)
	}
	if s.ExitedAt != "" {
		row.ExitedAt = new(s.ExitedAt)
	}
	return row
}

// Rows is List, as rows.
func (c Client) Rows() ([]Row, error) {
	sessions, err := c.List()
	rows := make([]Row, len(sessions))
	for i, s := range sessions {
		rows[i] = RowOf(s)
	}
	return rows, err
}
