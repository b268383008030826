package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Supervisor is how this host's resident supervisor is doing.
type Supervisor struct {
	Running bool
	PID     int
	// StaleLock means that one has died and left its lock.
	StaleLock bool
	// Answered means that the verdicts are its own. Err says why one that listens gave none.
	Answered bool
	Err      error
	// Blocked says why its last pass could not be made.
	Blocked string
	// SinceAudit is the time since its last full pass, and Audit their period.
	SinceAudit, Audit time.Duration

	ptyRoot string
	serial  uint64
}

// Standing is the supervisor's account of one task.
type Standing = control.Standing

// Supervision asks only how the supervisor is doing.
func Supervision(scope scope.Scope, patience time.Duration) Supervisor {
	r := newReading(scope, Query{Patience: patience})
	r.askSupervisor()
	return r.Supervisor
}

func (r *reading) askSupervisor() {
	lock := daemon.ReadHostLock(r.Scope)
	r.Supervisor = Supervisor{Running: lock.Live, PID: lock.PID, StaleLock: lock.Exists && !lock.Live}
	if !r.unasked && !r.proving {
		r.askVerdicts()
	}
}

// explainDowns is for a reading that has observed by itself. Only a task that is down needs a verdict,
// so a healthy fleet's supervisor is left asleep.
func (r *reading) explainDowns() {
	if !slices.ContainsFunc(r.Tasks, func(t Task) bool {
		return t.Seen.Life != messages.Alive && t.Seen.Sleep != messages.Sleeping && t.Target.Agent.Desired.State == spec.Running
	}) {
		return
	}
	r.askVerdicts()
	for i := range r.Tasks {
		r.Tasks[i].Standing = r.standings[r.Tasks[i].RuntimeID]
	}
}

func (r *reading) askVerdicts() {
	s := &r.Supervisor
	request := control.Request{Op: control.Status, Tasks: r.runtimeIDs(), Live: !r.query.Observe, Evidence: r.query.Launches}
	for _, a := range r.Agents {
		if !a.Remote && a.LoadError == "" && !r.hurried {
			request.Files = append(request.Files, a.Spec.Source.Path)
		}
	}
	reply, err := control.Ask(r.Scope, request, cmp.Or(r.query.Patience, time.Second))
	if errors.Is(err, control.ErrNoSupervisor) {
		return // If the lock is live, it is starting or keeps its state elsewhere.
	}
	s.Running, s.Answered, s.Err, s.serial = true, err == nil, err, reply.Serial
	s.Blocked, s.SinceAudit, s.Audit, s.ptyRoot = reply.Blocked, reply.SinceAudit, reply.Audit, reply.PTYRoot
	r.standings = make(map[spec.RuntimeID]Standing, len(reply.Tasks))
	for _, standing := range reply.Tasks {
		r.standings[standing.Task] = standing
	}
}

func (s *Snapshot) runtimeIDs() []spec.RuntimeID {
	ids := make([]spec.RuntimeID, len(s.Tasks))
	for i := range s.Tasks {
		ids[i] = s.Tasks[i].RuntimeID
	}
	return ids
}

// Foresee gives each task the Standing of a dry run, where no supervisor has
// given one. It fails if no pass can be made, by either.
func (s *Snapshot) Foresee(ctx context.Context) error {
	switch resident := s.Supervisor; {
	case resident.Blocked != "":
		return errors.New("the supervisor can make no pass: " + resident.Blocked)
	case resident.Answered || resident.Err != nil || !slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.LoadError == "" }):
		return resident.Err
	}
	report, err := daemon.Once(ctx, daemon.Options{Scope: s.Scope, DryRun: true, Plan: actors.Plan{Mode: actors.Once, Only: s.runtimeIDs()}})
	foreseen := make(map[spec.RuntimeID]Standing, len(report.Outcomes))
	for _, o := range report.Outcomes {
		foreseen[o.ID] = Standing{Verdict: o.Verdict, Reason: o.Reason}
	}
	for i := range s.Tasks {
		s.Tasks[i].Standing = foreseen[s.Tasks[i].RuntimeID]
	}
	if err == nil && report.Skipped != "" {
		err = fmt.Errorf("no pass can be made: %s", report.Skipped)
	}
	return err
}

func (r *reading) addParks() {
	ids, err := r.reader.Records.ParkIDs()
	if err != nil {
		r.fail("cannot list the parks: %v", err)
	}
	marked := make(map[spec.RuntimeID]bool, len(ids))
	for _, id := range ids {
		marked[id] = true
	}
	plan := actors.Plan{Catalog: r.Scope.Catalog, Host: r.Scope.Host}
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if !marked[t.RuntimeID] {
			continue
		}
		if park, parked, err := daemon.Park(r.reader.Records, t.RuntimeID); err != nil {
			r.fail("%s: %v", t.RuntimeID, err)
		} else if parked {
			t.Parked = &Park{
				Since: park.ParkedAt, Reason: park.Reason, SupervisorPID: park.SupervisorPID,
				Recovery: Recovery{Argv: plan.UnparkCommand(t.RuntimeID)},
			}
		}
	}
}
