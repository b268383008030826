package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Job is one job, with its agents' addresses.
type Job = fleet.Job

// Jobs is one host's queue, as one actor sees it.
type Jobs struct {
	mail  Mail
	scope scope.Scope
	store jobs.Store
	// actor is nil for the operator.
	actor *spec.Agent
}

// Jobs opens the queue. A task knows its agent and not its logical host, so its queue is that agent's.
func (m Mail) Jobs() (Jobs, error) {
	q := Jobs{mail: m, scope: m.room.Scope}
	if err := catalog.Require(m.room.Bus.FS, q.scope.Catalog); err != nil {
		return q, err
	}
	if m.actorName() != "" {
		own, err := m.Mailbox(Ref{})
		if err == nil {
			err = m.room.Declared(own)
		}
		if err != nil {
			return q, err
		}
		if q.actor = own.Agent; m.actor.Name == "" {
			q.scope.Host = own.Agent.Host
		}
	}
	q.store = jobs.Open(m.room.Bus, q.scope)
	return q, nil
}

func (q Jobs) actorID() spec.AgentID {
	if q.actor == nil {
		return ""
	}
	return q.actor.ID
}

// describe reads the catalog only for a job that names somebody other than the actor.
func (q Jobs) describe(stored ...messages.Job) []Job {
	names := spec.NewFleet(nil)
	if q.actor != nil {
		names = spec.NewFleet([]*spec.Agent{q.actor})
	}
	var named []string
	for _, j := range stored {
		named = append(named, string(j.Holder), string(j.To), string(j.AddedBy))
	}
	if slices.ContainsFunc(named, func(id string) bool { return id != "" && id != string(q.actorID()) }) {
		if snapshot, err := q.mail.room.About(named...); err == nil {
			names = snapshot.WithUnloaded()
		}
	}
	return fleet.DescribeJobs(q.store, stored, names)
}

// JobRequest is a new job, for a role or for one agent.
type JobRequest struct {
	Title, Body, Role     string
	To                    Ref
	After                 []messages.JobID
	Check, IdempotencyKey string
}

// ChangedJob is a job whose change is durable.
type ChangedJob struct {
	Job
	// Warnings say why it may not move soon.
	Warnings []string `json:"warnings"`
}

// Add queues a job.
func (q Jobs) Add(r JobRequest) (ChangedJob, error) {
	if (r.Role == "") == (r.To == Ref{}) {
		return ChangedJob{}, Invalid("say who is to do the job: give either --role or --to")
	}
	read := q.mail.room.Snapshot
	if r.Role == "" {
		read = func() (*catalog.Snapshot, error) { return q.mail.room.About(cmp.Or(r.To.Name, string(r.To.ID))) }
	}
	snapshot, err := read()
	if err != nil {
		return ChangedJob{}, err
	}
	order := messages.JobOrder{
		Title: strings.TrimSpace(r.Title), Body: r.Body, Role: r.Role, After: r.After, Check: r.Check, AddedBy: q.actorID(), Key: r.IdempotencyKey,
	}
	if order.To, err = q.taker(r.To); err == nil {
		err = declaresCheck(snapshot, r.Check)
	}
	if err != nil {
		return ChangedJob{}, fmt.Errorf("cannot add the job: %w", err)
	}
	j, err := q.store.Add(order)
	if err != nil {
		return ChangedJob{}, err
	}
	added := q.announce(j)
	fits := func(a *spec.Agent) bool { return a.Role == r.Role && a.Desired.State != spec.Retired }
	if r.Role != "" && !slices.ContainsFunc(snapshot.Fleet.OnHost(q.scope.Host), fits) {
		added.Warnings = append(added.Warnings, fmt.Sprintf("no agent on %s has the role %q, so the job waits for one", q.scope.Host, r.Role))
	}
	return added, nil
}

func (q Jobs) taker(to Ref) (spec.AgentID, error) {
	if to == (Ref{}) {
		return "", nil
	}
	box, err := q.mail.Declared(to)
	switch {
	case err != nil:
		return "", err
	case box.Agent.Desired.State == spec.Retired:
		return "", fmt.Errorf("%s is retired", box.Address)
	case box.Agent.Host != q.scope.Host:
		return "", fmt.Errorf("this is the queue of %s, and %s is on another host: add the job there", q.scope.Host, box.Address)
	}
	return box.ID, nil
}

func declaresCheck(s *catalog.Snapshot, name string) error {
	switch _, declared := s.Settings.Checks[name]; {
	case name == "" || declared:
		return nil
	case s.SettingsErr != nil:
		return s.SettingsErr
	}
	known := strings.Join(slices.Sorted(maps.Keys(s.Settings.Checks)), ", ")
	return fmt.Errorf("no check is named %q (declared: %s); the operator declares one in %s, as catalog { check \"tests\" \"make test\"; }",
		name, cmp.Or(known, "none"), catalog.SettingsFile)
}

// announce tells the supervisor of a change. Without one, it delivers the job's letters itself.
func (q Jobs) announce(j messages.Job) ChangedJob {
	warnings := []string{}
	_, err := control.Ask(q.scope, control.Request{Op: control.Jobs, Job: j.ID}, control.Prompt)
	if errors.Is(err, control.ErrNoSupervisor) {
		if err = q.post(j.ID); !j.State.Ended() {
			warnings = append(warnings, "no supervisor is running, so the job waits for `st2 up`")
		}
	}
	if err != nil {
		warnings = append(warnings, err.Error())
	}
	return ChangedJob{q.describe(j)[0], warnings}
}

func (q Jobs) post(id messages.JobID) error {
	snapshot, err := q.mail.room.Snapshot()
	if err != nil {
		return err
	}
	return q.store.Post(id, jobs.Recipients{
		Fleet: snapshot.Fleet, Whole: len(snapshot.Doubts()) == 0, Poke: func(id spec.AgentID) { delivery.Poke(q.scope, id) },
	})
}

func (q Jobs) move(id messages.JobID, step messages.JobStep, text string) (ChangedJob, error) {
	if q.actor == nil && (step == messages.FinishJob || step == messages.FailJob) {
		return ChangedJob{}, fmt.Errorf("cannot %s job %s: only its holder can; pass --as, or use `st2 job cancel`", step, id)
	}
	j, err := q.store.Move(messages.JobMove{Job: id, Step: step, Agent: q.actorID(), Text: text}, nil)
	if err != nil {
		return ChangedJob{}, err
	}
	return q.announce(j), nil
}

// Done is the holder's word that a job is finished. A check, if it names one, decides.
func (q Jobs) Done(id messages.JobID, result string) (ChangedJob, error) {
	return q.move(id, messages.FinishJob, result)
}

// Fail is the holder's word that a job cannot be done.
func (q Jobs) Fail(id messages.JobID, why string) (ChangedJob, error) {
	if strings.TrimSpace(why) == "" {
		return ChangedJob{}, Invalid("say why the job has failed: give -m")
	}
	return q.move(id, messages.FailJob, why)
}

// Cancel ends a job that is open, and tells its holder to stop.
func (q Jobs) Cancel(id messages.JobID) (ChangedJob, error) {
	return q.move(id, messages.CancelJob, "")
}

// Retry queues a failed or cancelled job again, in its old place.
func (q Jobs) Retry(id messages.JobID) (ChangedJob, error) {
	if err := q.post(id); err != nil {
		return ChangedJob{}, err
	}
	return q.move(id, messages.RetryJob, "")
}

// Show reads one job.
func (q Jobs) Show(id messages.JobID) (Job, error) {
	j, err := q.store.Get(id)
	if err != nil {
		return Job{}, err
	}
	return q.describe(j)[0], nil
}

// JobsRequest selects jobs. The zero value takes all that are open.
type JobsRequest struct {
	// Mine keeps those of which the actor is the holder. All adds the ended ones.
	Mine, All bool
}

// List returns jobs, oldest first. With an error, it still has those that could be read.
func (q Jobs) List(r JobsRequest) ([]Job, error) {
	if r.Mine && q.actor == nil {
		return nil, Invalid("--mine needs an acting agent: pass --as or set $ST_AGENT")
	}
	var stored []messages.Job
	var err error
	if r.Mine && !r.All {
		stored, err = q.store.Held()
	} else {
		stored, err = q.store.List(r.All)
	}
	return q.describe(slices.DeleteFunc(stored, func(j messages.Job) bool { return r.Mine && j.Holder != q.actor.ID })...), err
}

// Wait returns the jobs once none can move by itself, with an error unless all are done.
func (q Jobs) Wait(ctx context.Context, ids []messages.JobID) ([]Job, error) {
	stored, err := q.store.Wait(ctx, ids)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("timed out: not every job has ended")
	}
	if err != nil {
		return nil, err
	}
	rows := q.describe(stored...)
	for _, j := range rows {
		if len(j.BlockedBy) > 0 {
			err = errors.Join(err, fmt.Errorf("job %s is held by job %s, which is not done", j.ID, j.BlockedBy[0]))
		} else if j.State != messages.JobDone {
			err = errors.Join(err, fmt.Errorf("job %s has ended: %s", j.ID, j.State))
		}
	}
	return rows, err
}
