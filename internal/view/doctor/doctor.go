// Package doctor examines a host's fleet, changing nothing, and says what is
// wrong and what would fix it.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	// lockPatience keeps a writer that hangs from hanging the examination too.
	lockPatience = 30 * time.Second
	// answerPatience is how long a busy supervisor has before it counts as frozen.
	answerPatience = 5 * time.Second
)

// Grade is the result of a check. Only a Problem counts against the host.
type Grade string

// The grades.
const (
	Passed   Grade = "passed"
	Advisory Grade = "advisory"
	Problem  Grade = "problem"
)

// Finding is one line of the report. A passing one has no Detail.
type Finding struct {
	Grade  Grade  `json:"grade"`
	Label  string `json:"label"`
	Detail string `json:"detail,omitempty"`
}

// findings collects the lines of one part of the report.
type findings []Finding

func (f *findings) pass(label string) { *f = append(*f, Finding{Passed, label, ""}) }

func (f *findings) advise(label, format string, args ...any) {
	*f = append(*f, Finding{Advisory, label, fmt.Sprintf(format, args...)})
}

func (f *findings) fail(label, format string, args ...any) {
	*f = append(*f, Finding{Problem, label, fmt.Sprintf(format, args...)})
}

// check passes unless there is a detail.
func (f *findings) check(label, detail string) {
	if detail == "" {
		f.pass(label)
	} else {
		f.fail(label, "%s", detail)
	}
}

// exam is an examination in progress, with all that a check may need.
type exam struct {
	findings
	scope    scope.Scope
	snapshot *catalog.Snapshot
	context  spec.Context
	fleet    *fleet.Snapshot
	// running lists the local agents whose desired state is running.
	running []*spec.Agent
}

// checks lists, in the report's order, what runs once the catalog and the tasks have been read.
func checks() []func(*exam) {
	return []func(*exam){
		(*exam).otherHosts,
		(*exam).agents,
		(*exam).transports,
		(*exam).harnessSetup,
		(*exam).sharedWorkspaces,
		(*exam).drift,
		(*exam).oldVersions,
		(*exam).undeclared,
		(*exam).escalation,
		(*exam).sync,
		(*exam).diskSpace,
	}
}

func examine(scope scope.Scope, needSupervisor bool) []Finding {
	e := &exam{scope: scope}
	e.tool()
	loadErr := e.read()
	if loadErr != nil {
		e.supervisor(fleet.Supervision(scope, answerPatience), needSupervisor)
		e.fail("catalog readable", "%v", loadErr)
		return e.findings
	}
	e.supervisor(e.fleet.Supervisor, needSupervisor)
	if e.validate(); e.snapshot.SettingsErr != nil {
		return e.findings
	}
	if e.fleet.Err != nil {
		e.fail("task runtime readable", "%v", e.fleet.Err)
		return e.findings
	}
	for _, check := range checks() {
		check(e)
	}
	for i := range e.findings {
		e.findings[i].Detail = e.fleet.Names.Text(e.findings[i].Detail)
	}
	return e.findings
}

func (e *exam) read() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if e.snapshot, err = catalog.LoadLocked(ctx, fsys.OS{}, e.scope.Catalog, e.scope.Host); err != nil {
		return err
	}
	e.snapshot = e.snapshot.AsRun(fsys.OS{})
	e.context = catalog.ProcessContext(e.scope.Catalog, e.snapshot.Settings)
	e.fleet = fleet.Read(e.scope, fleet.Query{Catalog: e.snapshot, Observe: true, Launches: true, Patience: answerPatience})
	for _, a := range e.snapshot.Fleet.OnHost(e.scope.Host) {
		if a.Desired.State == spec.Running {
			e.running = append(e.running, a)
		}
	}
	return nil
}

// validate fails whatever `st2 validate` rejects.
func (e *exam) validate() {
	for _, issue := range e.snapshot.Validate(fsys.OS{}, e.context, catalog.Ordinary) {
		if issue.Severity == catalog.Error {
			e.fail("catalog file "+issue.Path, "%s", issue.Message)
		} else {
			e.advise("catalog file "+issue.Path, "%s", issue.Message)
		}
	}
}
