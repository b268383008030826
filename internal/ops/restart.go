package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/ops/replace"
	"github.com/st2/st2/internal/sys/scope"
)

// UnparkRequest names tasks, by address or runtime ID, or asks for all that are parked.
type UnparkRequest struct {
	Scope scope.Scope
	Tasks []string
	All   bool
}

// UnparkedTask is one task, and whether it was parked when asked for.
type UnparkedTask struct {
	Task spec.RuntimeID `json:"runtimeId"`
	// Name is what a person calls it.
	Name   string `json:"name"`
	Parked bool   `json:"wasParked"`
}

// Unparked says what became of the requests.
type Unparked struct {
	Tasks []UnparkedTask `json:"tasks"`
	// Supervised means that a resident supervisor has been woken.
	Supervised bool `json:"supervised"`
}

// Unpark gives parked tasks a new restart budget. With an error, the result holds those that came before it.
func Unpark(r UnparkRequest) (Unparked, error) {
	if r.All == (len(r.Tasks) > 0) {
		return Unparked{}, Invalid("name the tasks to unpark, or pass --all")
	}
	names := loadNames(r.Scope)
	ids := make([]spec.RuntimeID, len(r.Tasks))
	for i, word := range r.Tasks {
		switch ref, err := names.Fleet.SelectTask(word, r.Scope.Host); {
		case err == nil:
			ids[i] = ref.Task.RuntimeID
		case errors.Is(err, spec.ErrAmbiguous):
			return Unparked{}, err
		default: // A runtime ID needs no catalog, and is passed on unchecked.
			ids[i] = spec.RuntimeID(word)
		}
	}
	done, err := daemon.Unpark(r.Scope, ids)
	result := Unparked{[]UnparkedTask{}, done.Supervised}
	for _, request := range done.Requests {
		name := string(request.Task)
		if !slices.Contains(r.Tasks, name) { // A script that gave the ID looks for it.
			name = names.Task(request.Task)
		}
		result.Tasks = append(result.Tasks, UnparkedTask{request.Task, name, request.Parked})
	}
	return result, err
}

// Replacement is what became of the tasks that were to be replaced.
type Replacement struct {
	Schema   string         `json:"schema"`
	Replaced []ReplacedTask `json:"replaced"`
	Refused  []ReplacedTask `json:"refused"`
	Error    string         `json:"error,omitempty"`
}

// ReplacedTask is one task of a Replacement.
type ReplacedTask struct {
	replace.Result
	// Name is what a person calls it.
	Name string `json:"-"`
}

// Replace launches live tasks afresh. A refusal is an error too, and the result holds with either.
// OnWait hears what a person calls the task.
func Replace(ctx context.Context, o replace.Order) (Replacement, error) {
	switch {
	case len(o.Selectors) == 0 && !o.Drifted:
		return Replacement{}, Invalid("name a task with --task, or pass --drifted")
	case o.Expect != "" && len(o.Selectors) != 1:
		return Replacement{}, Invalid("--expect-generation needs exactly one --task")
	}
	names, onWait := sync.OnceValue(func() catalog.Names { return loadNames(o.Scope) }), o.OnWait
	o.OnWait = func(task spec.RuntimeID, why string) { onWait(spec.RuntimeID(names().Task(task)), why) }
	results, err := replace.Do(ctx, o)
	out := Replacement{Schema: "st2.replace.v1", Replaced: []ReplacedTask{}, Refused: []ReplacedTask{}}
	for _, r := range results {
		if task := (ReplacedTask{r, names().Task(r.Task)}); r.Refusal == "" {
			out.Replaced = append(out.Replaced, task)
		} else {
			out.Refused = append(out.Refused, task)
		}
	}
	if err != nil {
		out.Error = err.Error()
	} else if len(out.Refused) > 0 {
		err = fmt.Errorf("%d task(s) were not replaced", len(out.Refused))
	}
	return out, err
}
