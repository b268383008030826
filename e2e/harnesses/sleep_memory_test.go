package harnesses

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// TestMemoryWithSleep measures a fleet of which a few work, before and after the rest may sleep.
func TestMemoryWithSleep(t *testing.T) {
	const agents, working = 20, 3
	if realPath(t); os.Getenv("ST2_TEST_MEMORY") == "" {
		t.Skip("takes minutes and 6 GB: run `make bench-sleep`")
	}
	r := prepare(t, claude)
	r.check(os.RemoveAll(filepath.Join(r.Catalog, "worker")))
	r.up()
	name := func(i int) string { return fmt.Sprint("w", i) }
	declare := func(i int, more string) {
		text := fmt.Sprintf(workerDeclaration, r.workspace, r.driver, firstPrompt, "", more)
		r.Write("cat/"+name(i)+"/agent.kdl", strings.ReplaceAll(text, `"worker"`, `"`+name(i)+`"`))
	}
	await := func(i int, state bus.HarnessState) {
		r.await(fmt.Sprint(name(i), " is ", state), func() bool {
			observed, _ := bus.Real().Agent(filepath.Join(r.Catalog, name(i))).Observed()
			return observed.State == state
		})
	}
	for i := range agents {
		declare(i, "")
		await(i, bus.HarnessIdle)
	}
	until := make(chan struct{})
	defer close(until)
	for i := range working {
		subject := r.marker()
		r.model.On(subject, mockmodel.Reply{Until: until})
		r.Run("st2", "message", "send", name(i), "--as", "lead", "--subject", subject, "-m", "Work.")
		await(i, bus.HarnessActive)
	}
	without := r.memory()
	for i := range agents {
		declare(i, `sleep-after "2s"`)
	}
	r.await("the idle have gone", func() bool { return strings.Count(r.Run("st2", "tasks"), "asleep") == agents-working })
	for i := range working {
		await(i, bus.HarnessActive)
	}
	with := r.memory()
	t.Logf("%d agents, of which %d work: %.0f MiB without sleep and %.0f MiB with it, which is %.3f of that", agents, working, without, with, with/without)
}

// memory is the PSS of all that the fleet runs, in MiB.
func (r *rig) memory() (total float64) {
	for _, pid := range r.Processes() {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib)
		total += kib / 1024
	}
	return total
}
