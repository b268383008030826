package supervisor

import (
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestASupervisorWithFewerDescriptorsThanTasksStillRelaunches(t *testing.T) {
	const tasks = 80
	h := testkit.NewHome(t)
	declare(h, tasks)
	h.Run("st2", "up", "--once", "--host", "lab")
	cmd := h.Command("sh", "-c", "ulimit -n 64 && exec st2 up --host lab --interval 1 >up.log 2>&1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kill(cmd) })
	testkit.Eventually(t, "it warns", func() bool { return strings.Contains(read(h, "up.log"), "ulimit -n") })
	for _, id := range []string{"lab.a0", "lab.a78"} {
		h.Run("st2", "pty", "kill", id)
	}
	testkit.Eventually(t, "both run again", func() bool { return strings.Count(read(h, "launches"), "\n") == tasks+2 })
	if log := read(h, "up.log"); strings.Contains(log, "too many open files") {
		t.Errorf("it ran out of descriptors:\n%s", log)
	}
}
