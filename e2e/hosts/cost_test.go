package hosts

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
)

// firstScan outlasts that of a large catalog.
const firstScan = 10 * time.Minute

// usage is Syncthing's CPU time in milliseconds, its resident KiB, and the bytes that it has sent.
func (h *host) usage() (cpu, memory, sent float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.daemon.Process.Pid))
	must(h.t, err)
	field := func(n int) float64 {
		v, _ := strconv.ParseFloat(strings.Fields(string(stat))[n-1], 64)
		return v
	}
	var links struct {
		Total struct{ OutBytesTotal float64 }
	}
	must(h.t, h.API.Call(http.MethodGet, "system/connections", nil, &links))
	return (field(14) + field(15)) * 10, field(24) * float64(os.Getpagesize()) / 1024, links.Total.OutBytesTotal
}

// BenchmarkFleet measures Syncthing's work for agents that each have a presence
// and ten handled messages. They run no task.
func BenchmarkFleet(b *testing.B) {
	for _, agents := range []int{100, 1000} {
		b.Run(fmt.Sprint(agents), func(b *testing.B) {
			from, to := newHost(b, "a"), newHost(b, "b")
			unsent := map[string]string{}
			each := func(name, text string) {
				for i := range agents {
					path := fmt.Sprintf("cat/agents/a/w%d/%s", i, name)
					from.Write(path, text)
					unsent[path] = text
				}
			}
			settle := func() {
				for path, text := range unsent {
					testkit.Within(b, firstScan, path+" has crossed", func() bool { return to.read(path) == text })
				}
				clear(unsent)
				testkit.Within(b, firstScan, "Syncthing is idle", func() bool {
					s := from.status()
					return s.State == "idle" && s.Peers[0].Backlog == 0
				})
			}
			each("agent.kdl", `agent { command "true"; lifecycle "adopt-only"; }`)
			each("status", "available\nv1 1\n")
			for m := range 10 {
				each(fmt.Sprintf("resources/archive/179000000000%d-aaaaaa.md", m), "hello")
			}
			join(from, to)
			settle()
			from.supervise()
			to.supervise()
			testkit.Eventually(b, "both hosts have spoken", func() bool { return to.has("cat/_sync/a.beat") && from.has("cat/_sync/b.beat") })
			settle()
			measure := func(name string, do func()) {
				cpu, _, sent := from.usage()
				do()
				cpuAfter, _, sentAfter := from.usage()
				b.ReportMetric(cpuAfter-cpu, name+"-cpu-ms")
				b.ReportMetric(sentAfter-sent, name+"-bytes")
			}
			measure("presence", func() { each("status", "available\nv1 2\n"); settle() })
			measure("rescan", func() { must(b, from.API.Call(http.MethodPost, "db/scan?folder=st2", nil, nil)) })
			// The minute is what is measured, so there is no condition to wait for.
			measure("idle-minute", func() { time.Sleep(time.Minute) })
			_, memory, _ := from.usage()
			b.ReportMetric(memory/1024, "MiB")
		})
	}
}
