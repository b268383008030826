package operating

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestMetricsCountTasksAndLaunches(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent "a" { exec "x" { command "exec sleep 1000"; }; }`)
	_, scrape := superviseWithMetrics(t, h)
	testkit.Eventually(t, "the launch is counted", func() bool {
		body := scrape()
		return strings.Contains(body, "st2_launches_total 1\n") && strings.Contains(body, `st2_tasks{state="running"} 1`)
	})
}

func superviseWithMetrics(t *testing.T, h *testkit.Home) (supervisor *exec.Cmd, scrape func() string) {
	cmd := h.Command("st2", "up", "--host", "lab", "--metrics", "127.0.0.1:0")
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	url := strings.TrimSpace(strings.TrimPrefix(line, "st2: metrics at "))
	return cmd, func() string {
		reply, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return string(body)
	}
}
