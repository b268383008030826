package sim

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/sim/hosts"
	"github.com/st2/st2/sim/mail"
	"github.com/st2/st2/sim/prompts"
)

const (
	// stepsShown is how much of its trace a failure carries.
	stepsShown = 60
	// mailEvery says which seeds also simulate a courier: those that it divides.
	// One such run covers hours, and costs as much as several of the supervisor's.
	mailEvery = 40
	// hostsEvery likewise says which also simulate several hosts: those just below its multiples.
	hostsEvery = 200
)

// Batch is a range of seeds.
type Batch struct {
	First, Runs uint64
	// Fleet, if set, takes the place of the generated ones.
	Fleet *Fleet
	// Trace, if set, gets every step, one seed after another.
	Trace io.Writer
}

// Failure is a seed that broke an invariant.
type Failure struct {
	Seed uint64
	Err  error
	// Before holds the last steps, ending with the one that broke it.
	Before string
}

func (f *Failure) Error() string { return fmt.Sprintf("seed %d %v", f.Seed, f.Err) }
func (f *Failure) Unwrap() error { return f.Err }

// Run runs the seeds on all cores. It returns the supervisor's steps in all,
// and the lowest seed that fails, which is the same on any number of cores.
func (b Batch) Run() (steps uint64, failure *Failure) {
	workers := uint64(runtime.GOMAXPROCS(0))
	if b.Trace != nil {
		workers = 1
	}
	var next, total atomic.Uint64
	var failed atomic.Bool
	var mu sync.Mutex
	var group sync.WaitGroup
	for range min(workers, b.Runs) {
		group.Go(func() {
			system := actors.NewSystem()
			for !failed.Load() {
				i := next.Add(1) - 1
				if i >= b.Runs {
					return
				}
				n, err := b.one(system, b.First+i, b.Trace)
				if total.Add(uint64(n)); err != nil {
					failed.Store(true)
					mu.Lock()
					if failure == nil || i < failure.Seed-b.First {
						failure = &Failure{Seed: b.First + i, Err: err}
					}
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	if failure != nil {
		failure.Before = b.lastSteps(failure.Seed)
	}
	return total.Load(), failure
}

func (b Batch) one(system *actors.System, seed uint64, trace io.Writer) (steps int, err error) {
	if trace != nil {
		fmt.Fprintf(trace, "seed %d: the supervisor\n", seed)
	}
	steps, violation := simulate(system, seed, b.Fleet, trace)
	if violation != nil {
		return steps, violation
	}
	if seed%hostsEvery == hostsEvery-1 {
		if trace != nil {
			fmt.Fprintf(trace, "seed %d: several hosts\n", seed)
		}
		return steps, hosts.Run(seed, trace)
	}
	if seed%mailEvery == 1 {
		if trace != nil {
			fmt.Fprintf(trace, "seed %d: prompts\n", seed)
		}
		return steps, prompts.Run(seed, trace)
	}
	if seed%mailEvery != 0 {
		return steps, nil
	}
	if trace != nil {
		fmt.Fprintf(trace, "seed %d: a courier\n", seed)
	}
	return steps, mail.Run(seed, trace)
}

// lastSteps replays a seed, so that no run that holds pays for a trace.
func (b Batch) lastSteps(seed uint64) string {
	var trace bytes.Buffer
	_, _ = b.one(actors.NewSystem(), seed, &trace)
	lines := strings.SplitAfter(trace.String(), "\n")
	return strings.Join(lines[max(len(lines)-stepsShown-1, 0):], "")
}
