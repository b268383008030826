//go:build linux

package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

const (
	creation   = "Create"
	idleMemory = "PSS, idle"
	fullMemory = "PSS after 10,000 lines"
	throughput = "Output, coloured log"
	longLines  = "Output, 110-byte lines in three colours"
	resizing   = "Holder's CPU, 200 resizes with full scrollback"
)

// multiplexer starts a script in a detached 80 by 24 terminal.
type multiplexer struct {
	name, peer string
	create     func(name, script string) []string
}

func tmux(socket, name, script string) []string {
	return []string{"tmux", "-S", socket, "-f", "tmux.conf", "new-session", "-d", "-s", name, "-x", "80", "-y", "24", "sh", script}
}

var multiplexers = []multiplexer{
	{"st2", "", func(name, script string) []string {
		return []string{"pty", "run", "-d", "--id", name, "--", "sh", script}
	}},
	{"tmux", "tmux", func(name, script string) []string { return tmux("./"+name+".sock", name, script) }},
	{"tmux with one server", "tmux", func(name, script string) []string { return tmux("./all.sock", name, script) }},
	{"dtach (no screen)", "dtach", func(name, script string) []string { return []string{"dtach", "-n", name + ".sock", "sh", script} }},
}

func measureTerminals(s *session, _ int) {
	r, count := results{}, pick(s, 50, 2)
	for _, m := range multiplexers {
		if m.peer != "" && !s.installed(m.peer, m.peer) {
			continue
		}
		if !s.experiment(m.name, func(l *lab) { l.multiplex(m, count, r) }) && m.peer == "" {
			return
		}
	}
	s.experiment(kernel, func(l *lab) {
		l.inTerminal("sh", l.writePrinter(0))
		l.signalled(1)
		l.outputRates(kernel, r)
	})
	s.experiment("resizes", (*lab).resize)
	s.report.compare(r.row(throughput, "MB/s", count), "tmux", atLeast(2))
	s.report.compare(r.row(longLines, "MB/s", count), "tmux", atLeast(2))
	idle := r.row(idleMemory, "MiB", count)
	idle.target = atMost(1)
	s.report.add(idle)
	s.report.compare(r.row(fullMemory, "MiB", count), "tmux", atMost(0.5))
	s.report.compare(r.row(creation, "ms", count), "tmux", atMost(1))
}

func (l *lab) multiplex(m multiplexer, count int, r results) {
	l.write("tmux.conf", "set -g history-limit 10000\nset -g status off\nset -g automatic-rename off\n")
	var taken []time.Duration
	for i := range count {
		p := l.start(m.create(agentName(i), l.writePrinter(i))...)
		taken = append(taken, l.signalled(1).Sub(p.began))
		l.wait(p)
	}
	r.put(creation, m.name, median(taken))
	l.settle()
	r.put(idleMemory, m.name, pss(l.overhead())/float64(count))
	l.write("printed", colouredLog(10_000))
	for i := range count {
		l.print(i)
	}
	l.settle()
	r.put(fullMemory, m.name, pss(l.overhead())/float64(count))
	l.outputRates(m.name, r)
}

// resize measures a holder's CPU while a window's corner is dragged.
func (l *lab) resize() {
	const resizes = 200
	l.wait(l.start(multiplexers[0].create("a", l.writePrinter(0))...))
	l.signalled(1)
	l.write("printed", colouredLog(11_000))
	l.print(0)
	sessions := client.New(l.path(".local", "state", "pty"))
	conn, err := sessions.Dial(context.Background(), "a")
	check(err)
	defer conn.Close()
	resize := func(t wire.Type, size wire.Size) {
		check(wire.Write(conn, size.Frame(t)))
		for f := (wire.Frame{}); f.Type != wire.Geometry; check(err) {
			f, err = conn.Frames.Next()
		}
	}
	resize(wire.Attach, wire.DefaultSize)
	l.settle()
	holder := l.overhead()
	before := activityOf(holder)
	for i := range uint16(resizes) {
		resize(wire.Resize, wire.Size{Rows: 30 + i%20, Cols: 40 + i%100})
	}
	l.settle()
	r := results{}
	r.put(resizing, "st2", float64((activityOf(holder).cpu-before.cpu).Microseconds())/1000)
	cost := r.row(resizing, "ms", 1)
	cost.target = atMost(100)
	l.report.add(cost)
}

// writePrinter makes a script that prints a file whenever it is told to.
func (l *lab) writePrinter(i int) string {
	cue := fmt.Sprintf("cue%d", i)
	check(syscall.Mkfifo(l.path(cue), 0o600))
	return l.write(taskPath(i), l.tasks.script(i, "while read -r _; do cat printed; signal; done <>"+cue))
}

func (l *lab) print(i int) time.Duration {
	began := time.Now()
	check(os.WriteFile(l.path(fmt.Sprintf("cue%d", i)), []byte("\n"), 0o600))
	return l.signalled(1).Sub(began)
}

// outputRates prints two logs, since the ratio to tmux depends much on what is printed.
func (l *lab) outputRates(contender string, r results) {
	lines := pick(l.session, 200_000, 1000)
	r.put(throughput, contender, l.outputRate(colouredLog(lines)))
	r.put(longLines, contender, l.outputRate(longLineLog(lines)))
}

// outputRate is in MB/s.
func (l *lab) outputRate(log string) float64 {
	l.write("printed", log)
	return float64(len(log)) / 1000 / l.medians(5, func(int) time.Duration { return l.print(0) })[0]
}

func longLineLog(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "\x1b[32m%08d\x1b[0m \x1b[33mINFO\x1b[0m \x1b[36mworker\x1b[0m %-61s\n", i, "compiled the package and wrote its object file to the cache.")
	}
	return b.String()
}

func colouredLog(lines int) string {
	levels := []string{"32mINFO ", "33mWARN ", "1;31mERROR", "38;5;245mDEBUG"}
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "\x1b[2m12:%02d:%02d.%03d\x1b[0m \x1b[%s\x1b[0m \x1b[36mworker/%d\x1b[0m compiled src/part%d/file%d.go in %d ms\n",
			i/60%60, i%60, i*37%1000, levels[i*7%11%4], i%16, i%97, i, i*13%900)
	}
	return b.String()
}
