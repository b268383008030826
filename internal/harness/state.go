package harness

import (
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	// bootPatience is how long a harness may take to its first report.
	bootPatience = 3 * time.Minute
	// silencePatience outlasts a reload, in which a harness drops its link and makes another.
	silencePatience = 15 * time.Second
)

// Working reports a turn under way. It is no sign that the model answers.
func (s *Session) Working() { s.report(bus.HarnessActive, bus.AskNone) }

// Asking reports that the turn waits for a person.
func (s *Session) Asking(ask bus.Ask) { s.report(bus.HarnessActive, ask) }

// Idle reports that the harness waits for input. After Fail, it still shows as failed.
func (s *Session) Idle() { s.report(bus.HarnessIdle, bus.AskNone) }

func (s *Session) report(state bus.HarnessState, ask bus.Ask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == bus.HarnessActive && s.turn.State != state {
		s.failure = nil
		clear(s.taken)
	}
	s.enter(state, ask)
}

func (s *Session) enter(state bus.HarnessState, ask bus.Ask) {
	if state == bus.HarnessActive {
		s.courier.Working()
	} else {
		s.courier.Idle()
		if s.turn.State == bus.HarnessActive {
			s.idleAt = time.Now()
		}
	}
	if s.turn.State == "" {
		s.courier.Lift(messages.HoldNotReady)
		s.resolve(messages.NotReadyKind, messages.NotHeardKind, messages.DriverFailedKind, messages.HooksUnverifiedKind)
	}
	s.turn.State, s.turn.Ask = state, ask
	s.courier.Stir()
	s.followTurn()
	s.show()
}

// Fail reports a turn that the provider has ended, or is refusing for now. It
// is a fault until Answered, and so long mail is held if no turn could succeed.
func (s *Session) Fail(f Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f = f.classified(time.Now())
	s.turn.Unanswered = f.Kind == RateLimited
	if hold := f.Kind.hold(); hold != "" {
		s.courier.Hold(hold)
		s.memory.acquit()
	}
	s.failure, s.troubled = &f, true
	s.returnTaken()
	s.enter(bus.HarnessIdle, bus.AskNone)
	s.raise(f.Kind.fault(), f.Cause)
}

// Answered reports that the model has replied. That ends every Fail.
func (s *Session) Answered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.troubled {
		return
	}
	s.failure, s.troubled, s.turn.Unanswered = nil, false, false
	s.memory.acquit()
	s.courier.Lift(messages.HoldLoggedOut)
	s.courier.Lift(messages.HoldRateLimited)
	s.resolve(LoggedOut.fault(), RateLimited.fault(), TurnFailed.fault())
	s.show()
}

// Uses reports how full the context window is. It is written with the next
// report or tick, so a quick run of replies costs no more writes.
func (s *Session) Uses(u bus.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn.Usage != u {
		s.turn.Usage = u
		s.courier.Stir()
	}
}

// LinkLost says that the Driver's Hears may have turned false.
func (s *Session) LinkLost() { s.courier.Stir() }

func (s *Session) wasReady() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn.State != ""
}

func (s *Session) ended(exit string, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.turn.State, s.turn.Ask, s.turn.Exit = nil, bus.HarnessEnded, bus.AskNone, exit
	if failure != nil {
		s.turn.Exit, s.turn.Reason = "", brief(Masked(failure.Error()))
	}
	s.deaf = false
	s.resolve(messages.NotReadyKind, messages.NotHeardKind)
	s.followTurn()
	s.show()
}

// tick rides on the courier's timer. A harness that is idle and heard needs no other until it stirs.
func (s *Session) tick() (again bool) {
	hears := s.driver.Hears()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capSideLog()
	s.publish()
	if s.turn.State != "" {
		s.judgeSilence(hears)
	}
	if s.turn.State == "" && !s.late && time.Since(s.began) > bootPatience {
		s.late = true
		s.raise(messages.NotReadyKind, fmt.Sprintf("%s has reported nothing since it started %s ago. It may be waiting at a "+
			"login or trust dialog, which st2 never answers.", s.Harness, spec.FormatDuration(bootPatience)))
	}
	s.show()
	return s.turn.State != bus.HarnessIdle || !hears
}

func (s *Session) judgeSilence(hears bool) {
	switch {
	case hears && s.deaf:
		s.silentSince, s.deaf = time.Time{}, false
		s.resolve(messages.NotHeardKind)
	case hears:
		s.silentSince = time.Time{}
	case s.silentSince.IsZero():
		s.silentSince = time.Now()
	case !s.deaf && time.Since(s.silentSince) > silencePatience:
		s.deaf = true
		s.raise(messages.NotHeardKind, fmt.Sprintf("%s still runs, but has dropped its link to st2, so its state is unknown "+
			"and it gets no mail. Its hooks or extensions may have been turned off.", s.Harness))
	}
}

// show writes the record if it differs or is due for renewal. None is written
// before the first report: to the supervisor, a record means "booted".
func (s *Session) show() {
	record := s.turn
	if s.failure != nil {
		record.State, record.Reason = s.failure.Kind.state(), brief(s.failure.Cause)
		if until := s.failure.Until; !until.IsZero() {
			record.Until = bus.Millis(until.UnixMilli())
		}
	}
	if s.deaf {
		record.State, record.Ask, record.Reason = bus.HarnessUnknown, bus.AskNone, "the driver does not hear the harness"
	}
	now := time.Now().Round(0) // Readers go by the wall clock, which runs on in a laptop's sleep.
	// An idle driver comes here only once in RenewEvery, and must not find it just too early.
	if record.State == "" || record == s.shown && now.Sub(s.shownAt).Abs() < bus.RenewEvery/2 {
		return
	}
	box, err := s.Box()
	if err == nil {
		err = box.SetObserved(record)
	}
	changed := record.State != s.shown.State || record.Ask != s.shown.Ask
	if err == nil && (s.shown.State != "" || record.State != bus.HarnessActive) && (changed || record.Unanswered != s.shown.Unanswered) {
		// Only a hint: the supervisor's audit reads the record anyway.
		go func() {
			_, _ = control.Ask(s.Scope, control.Request{Op: control.Stirred, Agent: s.Agent}, control.Prompt)
		}()
	}
	if err == nil && changed {
		s.recordTurn(record)
	}
	if err != nil {
		s.courier.Stir() // The next tick tries again.
		return
	}
	s.shown, s.shownAt = record, now
}

// PlanStep is one line of the plan that a harness publishes.
type PlanStep struct {
	Text         string
	Done, Active bool
}

// Plan publishes the harness's plan as the agent's plan and step.
func (s *Session) Plan(steps []PlanStep) {
	const maxSteps = 50
	var plan bus.Activity
	var lines []string
	for _, step := range steps {
		mark := "[ ] "
		if step.Done {
			mark = "[x] "
		}
		if len(lines) < maxSteps {
			lines = append(lines, mark+fmt.Sprintf("%.120s", bus.OneLine(step.Text)))
		}
		if step.Active && plan.Step == "" {
			plan.Step = brief(step.Text)
		}
	}
	plan.Plan = strings.Join(lines, "; ")
	s.mu.Lock()
	defer s.mu.Unlock()
	if plan == s.plan {
		return
	}
	s.plan = plan
	box, err := s.Box()
	if err == nil {
		err = box.UpdateActivity(func(a *bus.Activity) { a.Plan, a.Step = plan.Plan, plan.Step })
	}
	if err != nil {
		s.Logf("%v", err)
	}
}

func brief(text string) string { return fmt.Sprintf("%.200s", bus.OneLine(text)) }
