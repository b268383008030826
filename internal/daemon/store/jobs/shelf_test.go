package jobs

import (
	"errors"
	"fmt"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestOldEndingsAreForgottenUnlessAJobComesAfterThem(t *testing.T) {
	s := Open(bus.Real(), scope.Scope{Catalog: t.TempDir(), Host: "lab", State: t.TempDir()})
	must := func(j messages.Job, err error) messages.JobID {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return j.ID
	}
	end := func(key string) messages.JobID {
		id := must(s.Add(messages.JobOrder{Title: "old", Role: "w", Key: key}))
		must(s.Move(messages.JobMove{Job: id, Step: messages.CancelJob}, nil))
		return must(messages.Job{ID: id}, s.Post(id, Recipients{Fleet: spec.NewFleet(nil)}))
	}
	addAs := func(id int) {
		must(messages.Job{}, s.put(s.folder("last"), fmt.Appendln(nil, id-1)))
		must(s.Add(messages.JobOrder{Title: "new", Role: "w"}))
	}
	lone, awaited := end("a"), end("b")
	open := must(s.Add(messages.JobOrder{Title: "open", Role: "w", After: []messages.JobID{awaited}}))
	addAs(keptShelves * shelfJobs)
	must(s.Get(lone))
	addAs((keptShelves + 1) * shelfJobs)
	if _, err := s.Get(lone); !errors.Is(err, ErrNoJob) {
		t.Errorf("the oldest ending is still kept: %v", err)
	}
	must(s.Get(awaited))
	must(s.Get(open))
	if keys, _ := s.fs.ReadDir(s.folder(keysFolder)); len(keys) != 1 {
		t.Errorf("%d keys are left for one job", len(keys))
	}
}
