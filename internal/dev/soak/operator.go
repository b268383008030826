//go:build linux

package soak

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// This file is what the operator does: add jobs, answer the inbox and read the history.

const role = "worker"

// job is one that st2 has accepted. Its ending is an item in the inbox.
type job struct {
	finished, told bool
}

// note is a message from an agent to the operator.
type note struct {
	accepted, done bool
	// unshown counts the rounds for which the open page has lacked it.
	unshown int
}

// operator accounts for jobs by number, and for notes by their text.
type operator struct {
	jobs  map[string]*job
	notes map[string]*note
}

func (o *operator) job(id string) *job {
	if o.jobs[id] == nil {
		o.jobs[id] = &job{}
	}
	return o.jobs[id]
}

func (o *operator) finished(id string) error {
	if o.job(id).finished {
		return fmt.Errorf("repeated job: job %s is done twice", id)
	}
	o.job(id).finished = true
	return nil
}

// insist repeats a command that has failed for a reason that the soak has given.
func (s *soak) insist(args []string, then func(out string)) error {
	out, err := s.output("st2", args...)
	if err == nil {
		then(strings.TrimSpace(string(out)))
	} else if s.full || len(s.broken) > 0 {
		s.after(5, func() error { return s.insist(args, then) })
		return nil
	}
	return err
}

func (s *soak) addJob() error {
	if !s.teamwork() {
		return errNotNow
	}
	args := []string{"job", "add", "soak", "--host", host, "--idempotency-key", fmt.Sprint("round-", s.round)}
	args = append(args, pick(s, []string{"--role", role}, []string{"--to", host + "." + pick(s, s.agents...).name})...)
	if n := len(s.operator.jobs); s.operator.jobs[strconv.Itoa(n)] != nil && s.random.IntN(4) == 0 {
		args = append(args, "--after", strconv.Itoa(n))
	}
	return s.insist(args, func(id string) { s.operator.job(id) })
}

func (s *soak) writeToOperator() error {
	if !s.teamwork() {
		return errNotNow
	}
	text, n := fmt.Sprintf("note-%d-end", len(s.operator.notes)), &note{}
	s.operator.notes[text] = n
	from := host + "." + pick(s, s.agents...).name
	return s.insist([]string{"message", "send", "--to-operator", "--as", from, "-m", text, "--idempotency-key", text}, func(string) { n.accepted = true })
}

// query reads a command's JSON, which is one array or one value on each line.
func query[T any](w *world, args ...string) (all []T, err error) {
	out, err := w.output("st2", append(args, "--json")...)
	if err == nil && bytes.HasPrefix(out, []byte("[")) {
		err = json.Unmarshal(out, &all)
		return all, err
	}
	for values := json.NewDecoder(bytes.NewReader(out)); err == nil && values.More(); {
		var value T
		err = values.Decode(&value)
		all = append(all, value)
	}
	return all, err
}

// answerInbox is done with each job's ending, and with each note once the page has shown it.
func (s *soak) answerInbox() error {
	if !s.teamwork() || s.full || len(s.broken) > 0 {
		return errNotNow
	}
	items, err := query[struct{ ID, Kind, Summary string }](s.world, "inbox", "--host", host)
	listed := map[string]bool{}
	for _, item := range items {
		n, done := s.operator.notes[item.Summary], new(bool)
		switch {
		case item.Kind != "message":
			continue
		case n != nil:
			done = &n.done
		case strings.HasPrefix(item.Summary, "job "):
			done = &s.operator.job(strings.Fields(item.Summary)[1]).told
		}
		if *done || listed[item.Summary] {
			return fmt.Errorf("repeated item: %q is in the inbox again", item.Summary)
		}
		if listed[item.Summary] = true; n == nil || n.accepted && s.page.shows(item.Summary) {
			*done, err = true, errors.Join(err, s.run("st2", "inbox", "done", item.ID, "--host", host))
		}
	}
	for text, n := range s.operator.notes {
		if n.accepted && !n.done && !listed[text] {
			err = errors.Join(err, fmt.Errorf("lost item: %s is not in the inbox", text))
		}
	}
	return err
}

// openWork counts the jobs and notes that the operator has yet to see the end of.
func (s *soak) openWork() (open int, err error) {
	if !s.teamwork() {
		return 0, nil
	}
	if err := s.answerInbox(); err != nil {
		return 0, err
	}
	for _, n := range s.operator.notes {
		if !n.done {
			open++
		}
	}
	type row struct {
		ID, State string
		Parks     int
	}
	rows, err := query[row](s.world, "job", "ls", "--all", "--host", host)
	if err == nil && len(rows) != len(s.operator.jobs) {
		return 0, fmt.Errorf("lost job: %d were added, and there are %d", len(s.operator.jobs), len(rows))
	}
	for _, r := range rows {
		switch {
		case r.State == "failed" && r.Parks >= 3: // As the manual says.
			s.operator.job(r.ID).told = false
			err = errors.Join(err, s.run("st2", "job", "retry", r.ID, "--host", host))
			open++
		case r.State != "done" || !s.operator.job(r.ID).told:
			open++
		}
	}
	return open, err
}

// checkHistory wants each message once, unless its sender was killed or the disk was full.
func (s *soak) checkHistory() error {
	if !s.teamwork() {
		return nil
	}
	events, err := query[struct{ Ref string }](s.world, "history", "--since", "720h", "--kind", "mail")
	times := map[string]int{}
	for _, e := range events {
		times[e.Ref]++
	}
	for _, m := range s.mail.letters {
		if n := times[m.name]; n > 1 || n == 0 && !m.troubled {
			err = errors.Join(err, fmt.Errorf("wrong history: it has %s, which is %s, %d times", m.token, m.name, n))
		}
	}
	return err
}
