package ops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/messages"
)

// PassKind says what a run of the actors was for.
type PassKind string

// The kinds of pass.
const (
	OnePass  PassKind = "once"
	DryRun   PassKind = "dry-run"
	Teardown PassKind = "teardown"
)

// Diagnostics are the complaints of an operation that went on in spite of them.
type Diagnostics struct {
	Warnings []string `json:"warnings"`
	Errors   []string `json:"errors"`
}

func newDiagnostics(d messages.Diagnostics) Diagnostics {
	return Diagnostics{append([]string{}, d.Warnings...), append([]string{}, d.Errors...)}
}

// Verdict is what a pass did about one task.
type Verdict struct {
	Task    spec.RuntimeID   `json:"runtimeId"`
	Address spec.Address     `json:"address,omitempty"`
	Verdict messages.Verdict `json:"verdict"`
	Reason  string           `json:"reason,omitempty"`
	Error   string           `json:"error,omitempty"`
	// PutOff marks a previewed launch that the resident will make later.
	PutOff bool `json:"putOff,omitempty"`
}

// Pass is what a run that is not resident has done.
type Pass struct {
	Kind PassKind  `json:"kind"`
	Host spec.Host `json:"host"`
	// Spec is the path of the single-file spec, if it was one.
	Spec    string    `json:"spec,omitempty"`
	Tasks   []Verdict `json:"tasks"`
	Skipped string    `json:"skipped,omitempty"`
	Diagnostics
	Report messages.Report `json:"-"`
}

func newPass(kind PassKind, host spec.Host, specPath string, r messages.Report) Pass {
	last := map[spec.RuntimeID]Verdict{} // A stop is first "stopping", and then done.
	for _, o := range r.Outcomes {
		v := Verdict{Task: o.ID, Verdict: o.Verdict, Reason: o.Reason, Error: cmp.Or(o.Err, last[o.ID].Error), PutOff: kind == DryRun && daemon.PutOff(o)}
		if o.Agent != nil {
			v.Address = o.Agent.Address
		}
		last[o.ID] = v
	}
	tasks := slices.AppendSeq([]Verdict{}, maps.Values(last))
	slices.SortFunc(tasks, func(a, b Verdict) int { return cmp.Compare(a.Task, b.Task) })
	return Pass{kind, host, specPath, tasks, r.Skipped, newDiagnostics(r.Diagnostics), r}
}

// Err says whether the pass failed. A teardown fails only if something may still run: a broken declaration is just shown.
func (p Pass) Err() error {
	switch {
	case p.Skipped != "":
		return errors.New("the pass was skipped")
	case p.Kind == Teardown && !p.Report.Unfinished:
		return nil
	case len(p.Errors) > 0:
		return fmt.Errorf("the pass recorded %d error(s)", len(p.Errors))
	}
	return nil
}
