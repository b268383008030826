package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Recipients is who can be written to.
type Recipients struct {
	Fleet *spec.Fleet
	// Whole means that every declaration has loaded, so that an agent which is not in Fleet is gone.
	Whole bool
	// Poke wakes an agent's courier.
	Poke func(spec.AgentID)
	// Announce, if set, has on-escalation told of what is new in the operator's inbox.
	Announce func()
}

// ErrUnreachable reports a letter that waits for its recipient's declaration to load.
var ErrUnreachable = errors.New("its declaration does not load")

// Post delivers a job's letters, and files it if it has ended. Repeating it changes nothing.
func (s Store) Post(id messages.JobID, to Recipients) error {
	j, folder, err := s.find(id)
	if err != nil || folder != begunFolder {
		return err
	}
	// Nobody may hear of a change that a power cut could still undo.
	if err := s.fs.Sync(s.folder(begunFolder)); err != nil {
		return fmt.Errorf("cannot write job %s: %w", id, err)
	}
	if err := errors.Join(s.deliver(j, j.Notice, to), s.deliver(j, j.Ending, to)); err != nil || !j.State.Ended() {
		return err
	}
	return s.shelve(j)
}

func (s Store) deliver(j messages.Job, l messages.JobLetter, to Recipients) error {
	if l.Kind == "" {
		return nil
	}
	if l.To == "" {
		return s.tellOperator(j, to)
	}
	found := to.Fleet.WithID(l.To)
	switch {
	case len(found) == 0 && to.Whole, len(found) == 1 && found[0].Desired.State == spec.Retired:
		return nil
	case len(found) != 1:
		return fmt.Errorf("cannot tell %s of job %s: %w", l.To, j.ID, ErrUnreachable)
	}
	m, err := s.letter(j, l)
	if err == nil {
		err = s.bus.Agent(found[0].Source.Dir).Deliver(m)
	}
	if err != nil {
		return fmt.Errorf("cannot tell %s of job %s: %w", l.To, j.ID, err)
	}
	to.Poke(l.To)
	return nil
}

// tellOperator writes in the last holder's name, so that a reply reaches it. Only a failure is worth a page.
func (s Store) tellOperator(j messages.Job, to Recipients) error {
	m, _ := s.letter(j, j.Ending) // An ending reads no other job.
	if _, err := bus.ParseName(j.Ending.Name); err != nil {
		return fmt.Errorf("cannot tell the operator of job %s: %w: %w", j.ID, err, ErrDamaged)
	}
	from := &spec.Agent{ID: j.Holder, Address: spec.Address(m.From)}
	if found := to.Fleet.WithID(j.Holder); len(found) == 1 {
		from = found[0]
	}
	item := inbox.OfMessage(from, m)
	item.ID, item.Host = messages.ItemID("job"+j.ID.String()+"-"+m.Name.ID()), s.scope.Host
	err := inbox.Open(s.bus, s.scope).Put(item)
	if err == nil && j.State == messages.JobFailed && to.Announce != nil {
		to.Announce()
	}
	return err
}

func (s Store) letter(j messages.Job, l messages.JobLetter) (m bus.Message, err error) {
	m = bus.Message{Name: bus.Name(l.Name), From: bus.FromHost(s.scope.Host), Tags: []string{"job", string(l.Kind)}}
	var what string
	switch l.Kind {
	case messages.AssignedLetter:
		m.Body, err = s.Brief(j)
	case messages.CheckFailedLetter:
		what, m.Body = " failed its check", checkFailure(j)+"\nThe job is still yours. "+howToEnd(j)
	case messages.ReminderLetter:
		what = " is still open"
		m.Body = fmt.Sprintf("You have gone idle while you hold job %s; `st2 job show %[1]s` prints it. %s", j.ID, howToEnd(j))
	case messages.WithdrawnLetter:
		what = " is no longer yours"
		m.Body = fmt.Sprintf("Stop working on job %s: it has returned to the queue.\n", j.ID)
		if j.State.Ended() {
			m.Body = "Stop working on it. " + Outcome(j)
		}
	case messages.EndedLetter:
		what, m.Body = " "+string(j.State), Outcome(j)
	}
	m.Subject = bus.OneLine(fmt.Sprintf("job %s%s: %s", j.ID, what, j.Title))
	return m, err
}

// Brief is all that a holder needs: the job, the results of those before it, and how to end it.
func (s Store) Brief(j messages.Job) (string, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "Job %s is yours: %s\n", j.ID, j.Title)
	paragraph(&b, j.Body)
	for _, id := range j.After {
		before, _, err := s.find(id)
		if errors.Is(err, ErrNoJob) || errors.Is(err, ErrDamaged) {
			before.Title = "no longer kept"
		} else if err != nil {
			return "", err
		}
		paragraph(&b, fmt.Sprintf("It comes after job %s (%s), whose result was:\n%s", id, before.Title, cmp.Or(before.Result, "(none given)")))
	}
	if j.CheckOutput != "" {
		paragraph(&b, checkFailure(j))
	}
	if j.State == messages.JobChecking {
		paragraph(&b, "You have reported it done, and its check is running. You will get mail if that fails.")
	} else {
		paragraph(&b, howToEnd(j))
	}
	return b.String(), nil
}

// Outcome tells how a job has ended.
func Outcome(j messages.Job) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Job %s (%s) ended: %s.\n", j.ID, j.Title, j.State)
	paragraph(&b, j.Result)
	if j.State == messages.JobFailed {
		paragraph(&b, j.CheckOutput)
	}
	if j.State != messages.JobDone {
		paragraph(&b, fmt.Sprintf("Jobs that come after it wait. `st2 job retry %s` queues it again.", j.ID))
	}
	return b.String()
}

func checkFailure(j messages.Job) string {
	return fmt.Sprintf("The check %q has failed (%d of %d tries):\n%s\n", j.Check, j.FailedChecks, messages.JobStrikes, strings.TrimRight(j.CheckOutput, "\n"))
}

func howToEnd(j messages.Job) string {
	text := fmt.Sprintf("When it is finished, run `st2 job done %s -m RESULT`. If it cannot be, run `st2 job fail %[1]s -m WHY`.", j.ID)
	if j.Check != "" {
		text += fmt.Sprintf(" The check %q then runs in your working directory, and decides.", j.Check)
	}
	return text + "\n"
}

func paragraph(b *strings.Builder, text string) {
	if text = strings.TrimRight(text, "\r\n"); text != "" {
		b.WriteString("\n" + text + "\n")
	}
}
