package formats

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestASleepMarkOpens(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.declare("cat", "dev", `command "cat"; sleep-after "20m"`)
	f.Write("cat/agents/lab/dev/resources/asleep", `{"version":1,"sinceMs":1799056800000,"boot":"b"}`)
	f.holds(f.st2("tasks"), "asleep")
}
