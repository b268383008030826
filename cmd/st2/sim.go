package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/sim"
)

const defaultRuns = 1000

type simCmd struct {
	Seed  *uint64 `help:"The first seed. Default: a random one." placeholder:"N"`
	Runs  *uint64 `help:"How many seeds to run. Default: 1 with --seed, --trace or --catalog, else 1000." placeholder:"N"`
	Trace bool    `xor:"form" help:"Print every step."`
	JSON  bool    `xor:"form" help:"Print JSON."`
	hostFlag
}

func (simCmd) Help() string {
	return "Runs the real supervisor on a simulated machine, under faults drawn from each seed. " +
		"With --catalog the fleet has that catalog's shape, and otherwise it is generated. Nothing real is started or written.\n\n" +
		"Example: st2 sim --seed 7 --trace"
}

// simResult is the JSON of st2 sim.
type simResult struct {
	FirstSeed  uint64  `json:"firstSeed"`
	Runs       uint64  `json:"runs"`
	Steps      uint64  `json:"steps"`
	FailedSeed *uint64 `json:"failedSeed"`
	Error      string  `json:"error,omitempty"`
}

func (c *simCmd) Run(g *globals) error {
	batch, replay, err := c.batch(g)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if c.Trace {
		batch.Trace = out
	}
	// A run keeps little and discards much, so collecting often would double its cost.
	debug.SetGCPercent(800)
	steps, failure := batch.Run()
	result := simResult{FirstSeed: batch.First, Runs: batch.Runs, Steps: steps}
	switch {
	case failure != nil:
	case c.JSON:
		return printJSON(result)
	default:
		fmt.Fprintf(out, "%s from %d: every invariant held, over %d steps\n", human.Count(int(batch.Runs), "seed"), batch.First, steps)
		return out.Flush()
	}
	if c.JSON {
		result.FailedSeed, result.Error = &failure.Seed, failure.Error()
		_ = encodeJSON(out, result, "") // As with the flush.
	} else if !c.Trace {
		fmt.Fprint(out, failure.Before)
	}
	_ = out.Flush() // The failure matters more.
	replay = append(replay, "--seed", fmt.Sprint(failure.Seed), "--trace")
	return fmt.Errorf("%w\nReplay it with: %s", failure, shellword.Join(replay))
}

func (c *simCmd) batch(g *globals) (batch sim.Batch, replay []string, err error) {
	batch, replay = sim.Batch{First: rand.Uint64N(1_000_000_000), Runs: defaultRuns}, []string{"st2", "sim"}
	if c.Seed != nil {
		batch.First = *c.Seed
	}
	switch {
	case c.Runs != nil && *c.Runs == 0:
		return batch, nil, usageError("--runs must be at least 1")
	case c.Runs != nil:
		batch.Runs = *c.Runs
	case c.Seed != nil || c.Trace || g.Catalog != "":
		batch.Runs = 1
	}
	if g.Catalog == "" { // $CATALOG is left alone, so that a seed means the same in every shell.
		return batch, replay, nil
	}
	root, err := g.catalog("")
	if err != nil {
		return batch, nil, err
	}
	snapshot, err := catalog.Load(fsys.OS{}, root, c.host()) // Even the lock would be a write.
	if err == nil {
		batch.Fleet, err = sim.FleetOf(snapshot)
	}
	return batch, append(replay, "--catalog", root, "--host", string(c.host())), err
}
