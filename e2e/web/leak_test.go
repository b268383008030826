package web

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestPagesThatComeAndGoLeaveNoWatchesBehind(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.declare("dev", `command "exec cat"`)
	f.st2("up", "--once") // With no supervisor, the page watches each process itself.
	f.serve()
	open := func(kind string) (count int) {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", f.server.Process.Pid))
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.Contains(target, kind) {
				count++
			}
		}
		return count
	}
	if open("") == 0 {
		t.Skip("there is no /proc")
	}
	jar, _ := cookiejar.New(nil) // Only options make it fail.
	get := func(url string) *http.Response {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		f.check(err)
		response, err := (&http.Client{Jar: jar}).Do(request)
		f.check(err)
		return response
	}
	get(f.link).Body.Close()
	for i := range 5 {
		stream, note := get(f.origin+"/live/"), fmt.Sprint("Visit ", i)
		lines := bufio.NewScanner(stream.Body)
		lines.Scan()
		f.st2("describe", "dev", note) // The second reading comes after the watches.
		for lines.Scan() && !strings.Contains(lines.Text(), note) {
		}
		stream.Body.Close()
		testkit.Eventually(t, "the fleet is no longer followed", func() bool { return open("inotify") == 0 })
	}
	if watches := open("pidfd"); watches > 1 {
		t.Errorf("one process is watched %d times", watches)
	}
}
