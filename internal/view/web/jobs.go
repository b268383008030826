package web

import (
	"slices"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

// shownJobs is the most that one column holds.
const shownJobs = 50

type board struct {
	Columns []column
	Empty   bool
	Err     error
}

type column struct {
	Title       string
	Jobs        []jobCard
	Count, More int
}

type jobCard struct {
	ops.Job
	Tone, Blocked string
	Needs         []dependency
}

// dependency has no State if its job is too old to be listed.
type dependency struct {
	ID          messages.JobID
	Title, Tone string
	State       messages.JobState
}

func jobTone(s messages.JobState) string {
	switch {
	case s.Held():
		return "busy"
	case s == messages.JobDone:
		return "well"
	case s == messages.JobFailed:
		return "urgent"
	}
	return "rest"
}

func jobsPage(v *visit) content {
	var jobs []ops.Job
	queue, err := v.mail().Jobs()
	if err == nil {
		jobs, err = queue.Current(shownJobs)
	}
	byID := make(map[messages.JobID]*ops.Job, len(jobs))
	for i := range jobs {
		byID[jobs[i].ID] = &jobs[i]
	}
	b := board{Empty: len(jobs) == 0, Err: err}
	for _, c := range []struct {
		title  string
		states []messages.JobState
	}{
		{"Waiting", []messages.JobState{messages.JobWaiting}},
		{"Ready", []messages.JobState{messages.JobReady}},
		{"In hand", []messages.JobState{messages.JobAssigned, messages.JobChecking}},
		{"Ended", []messages.JobState{messages.JobDone, messages.JobFailed, messages.JobCancelled}},
	} {
		shown := column{Title: c.title}
		for _, j := range jobs {
			if !slices.Contains(c.states, j.State) {
				continue
			}
			if shown.Count++; shown.Count <= shownJobs {
				shown.Jobs = append(shown.Jobs, cardOf(j, byID))
			}
		}
		shown.More = shown.Count - len(shown.Jobs)
		b.Columns = append(b.Columns, shown)
	}
	return content{title: "Jobs", section: "jobs", html: render(v.look, "jobs", b)}
}

func cardOf(j ops.Job, byID map[messages.JobID]*ops.Job) jobCard {
	card := jobCard{Job: j, Tone: jobTone(j.State)}
	if len(j.BlockedBy) > 0 {
		card.Blocked = view.JobWait(j)
	}
	for _, id := range j.After {
		need := dependency{ID: id, Tone: "rest"}
		if before := byID[id]; before != nil {
			need = dependency{id, before.Title, jobTone(before.State), before.State}
		}
		card.Needs = append(card.Needs, need)
	}
	return card
}
