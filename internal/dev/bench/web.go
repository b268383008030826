//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"time"

	"github.com/st2/st2/messages/bus"
)

// webWindow is waited out once and then watched, all before an open page's first keep-alive.
const webWindow = 6 * time.Second

// webPage is a logged-in client of `st2 web`.
type webPage struct {
	*lab
	client *http.Client
	origin string
	server process
}

func measureWeb(s *session, agents int) {
	s.experiment(fmt.Sprintf("web with %d", agents), func(l *lab) {
		for i := range agents {
			l.writeTask(i)
		}
		l.declareFleet(agents, plain)
		l.start(st2Up...)
		l.signalled(agents)
		l.settle()
		page := l.serveWeb()
		t := l.medians(rounds, page.loadHome(agents), l.command("st2", "agents", "--host", host))
		l.report.add(row{what: "The home page, served", unit: "ms", agents: agents, value: t[0], against: figure{"`st2 agents`", t[1]}, target: atMost(2)})

		dir := agentDir(agents - 1)
		step := page.changes(func(text string) {
			check(bus.Real().Agent(l.path(dir)).UpdateActivity(func(a *bus.Activity) { a.Step = text }))
		})
		l.report.add(row{what: "A change, to the open home page", unit: "ms", agents: agents, value: step, target: atMost(100)})
		kdl := string(must(os.ReadFile(l.path(dir, "agent.kdl"))))
		edit := page.changes(func(text string) {
			check(os.Rename(l.write("edited", strings.Replace(kdl, "{\n", fmt.Sprintf("{\n  description %q\n", text), 1)), l.path(dir, "agent.kdl")))
		})
		l.report.add(row{what: "An edited declaration, to the same", unit: "ms", agents: agents, value: edit, target: atMost(100)})
		l.report.add(row{what: "Idle wake-ups of `st2 web`, with five pages open", unit: "/s", agents: agents, value: page.idleWakeUps(), target: atMost(0)})
	})
}

func (l *lab) serveWeb() webPage {
	p := webPage{lab: l, client: &http.Client{Jar: must(cookiejar.New(nil))}}
	p.server = l.startTo(l.path("link"), "st2", "web", "--host", host, "--listen", "127.0.0.1:0")
	var link string
	for began := time.Now(); link == ""; l.pause(time.Millisecond) {
		if link = strings.TrimSpace(string(must(os.ReadFile(l.path("link"))))); time.Since(began) > patience {
			l.fail("st2 web has printed no link")
		}
	}
	p.origin, _, _ = strings.Cut(link, "/login/")
	check(p.get(strings.TrimPrefix(link, p.origin)).Close())
	return p
}

func (p webPage) get(path string) io.ReadCloser {
	response := must(p.client.Do(must(http.NewRequestWithContext(p.ctx, http.MethodGet, p.origin+path, nil))))
	if response.StatusCode != http.StatusOK {
		p.fail("%s answers %s", path, response.Status)
	}
	return response.Body
}

func (p webPage) loadHome(agents int) trial {
	return func(int) time.Duration {
		began, body := time.Now(), p.get("/")
		defer body.Close()
		html := must(io.ReadAll(body))
		took := time.Since(began)
		if rows := strings.Count(string(html), `class="row `); rows != agents {
			p.fail("the home page has %d rows", rows)
		}
		return took
	}
}

// follow opens a page's stream, waits for the first update, and passes on the later ones until it is closed.
func (p webPage) follow(path string) (<-chan string, io.Closer) {
	body, updates := p.get("/live"+path), make(chan string, 1000)
	go func() {
		for in := bufio.NewReader(body); ; {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			} else if strings.HasPrefix(line, "data:") {
				updates <- line
			}
		}
	}()
	receive(p.lab, updates, path)
	return updates, body
}

func (p webPage) idleWakeUps() float64 {
	for _, path := range []string{"/", "/night", "/jobs", "/agents/" + agentName(0) + "/mail", "/agents/" + agentName(0) + "/why"} {
		_, stream := p.follow(path)
		defer stream.Close()
	}
	p.pause(pick(p.session, webWindow, 0))
	_, woken := p.idle([]int{p.server.pid}, webWindow)
	return woken
}

// changes is the median time from a text being written to its arrival.
func (p webPage) changes(write func(text string)) float64 {
	updates, stream := p.follow("/")
	defer stream.Close()
	var taken []time.Duration
	for round := range pick(p.session, 11, 1) {
		p.pause(pick(p.session, time.Second, 0)) // Changes in a row are merged.
		text := fmt.Sprintf("round %d at %d.", round, time.Now().UnixNano())
		write(text)
		began := time.Now()
		for !strings.Contains(receive(p.lab, updates, "the change"), text) {
		}
		taken = append(taken, time.Since(began))
	}
	return median(taken)
}
