package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// taker is who a job is for: a role, or one agent.
type taker struct {
	role  string
	agent spec.AgentID
}

// set is a set whose members come out in order, so that a run replays.
type set[K cmp.Ordered] map[K]struct{}

func (s set[K]) add(keys ...K) {
	for _, k := range keys {
		s[k] = struct{}{}
	}
}

func (s set[K]) sorted() []K { return slices.Sorted(maps.Keys(s)) }

func (s set[K]) take() []K {
	keys := s.sorted()
	clear(s)
	return keys
}

// backlog indexes the open jobs, so that no step costs more for a longer queue.
type backlog struct {
	jobs map[messages.JobID]messages.Job
	// ready holds each taker's ready jobs, oldest first.
	ready map[taker][]messages.JobID
	// followers holds the waiting jobs that come after each job.
	followers map[messages.JobID]set[messages.JobID]
	held      map[spec.AgentID]messages.JobID
}

func newBacklog() backlog {
	return backlog{
		jobs: map[messages.JobID]messages.Job{}, ready: map[taker][]messages.JobID{},
		followers: map[messages.JobID]set[messages.JobID]{}, held: map[spec.AgentID]messages.JobID{},
	}
}

func (b *backlog) put(j messages.Job) {
	b.drop(j.ID)
	switch who := (taker{j.Role, j.To}); {
	case j.State.Ended():
		return
	case j.State.Held():
		b.held[j.Holder] = j.ID
	case j.State == messages.JobReady:
		i, _ := slices.BinarySearch(b.ready[who], j.ID)
		b.ready[who] = slices.Insert(b.ready[who], i, j.ID)
	default:
		for _, id := range j.After {
			if b.followers[id] == nil {
				b.followers[id] = set[messages.JobID]{}
			}
			b.followers[id].add(j.ID)
		}
	}
	b.jobs[j.ID] = j
}

func (b *backlog) drop(id messages.JobID) {
	j, known := b.jobs[id]
	if !known {
		return
	}
	delete(b.jobs, id)
	if b.held[j.Holder] == id {
		delete(b.held, j.Holder)
	}
	for _, before := range j.After {
		if delete(b.followers[before], id); len(b.followers[before]) == 0 {
			delete(b.followers, before)
		}
	}
	who := taker{j.Role, j.To}
	switch i, found := slices.BinarySearch(b.ready[who], id); {
	case !found:
	case len(b.ready[who]) == 1:
		delete(b.ready, who)
	case i == 0:
		b.ready[who] = b.ready[who][1:]
	default:
		b.ready[who] = slices.Delete(b.ready[who], i, i+1)
	}
}

// takers lists those with a ready job, the one with the oldest first.
func (b *backlog) takers() []taker {
	return slices.SortedFunc(maps.Keys(b.ready), func(x, y taker) int { return cmp.Compare(b.ready[x][0], b.ready[y][0]) })
}

func (b *backlog) heldBy(id spec.AgentID) (messages.Job, bool) {
	j, found := b.jobs[b.held[id]]
	return j, found
}
