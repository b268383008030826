//go:build linux

package bench

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	kills     = 41
	additions = 15
	// breather lets one sample's aftermath end before the next begins.
	breather = 25 * time.Millisecond
	// topWindow spans two of the beats on which st2 top looks at its rows.
	topWindow = 4 * time.Second
	// kernel names the figures of a loop that supervises nothing.
	kernel = "bare kernel"
)

// The figures of a fleet.
const (
	coldStart   = "Cold start"
	memory      = "Supervising memory (PSS)"
	wakeUps     = "Idle wake-ups"
	listing     = "`tasks`"
	doctoring   = "`doctor`"
	watching    = "Idle `top`"
	replacement = "`kill -9` to replacement"
	addition    = "Saved declaration to running task"
	stopAll     = "Stop all"
	stopReturn  = "`down` returns"
)

// results holds each contender's figures, by what was measured.
type results map[string][]figure

func (r results) put(what, who string, value float64) { r[what] = append(r[what], figure{who, value}) }

// row has st2's figure, which was put first, and the others.
func (r results) row(what, unit string, agents int) row {
	return row{what: what, unit: unit, agents: agents, value: r[what][0].value, others: r[what][1:]}
}

// lowest names the peer with the least figure.
func (r results) lowest(what string) (name string) {
	var least float64
	for _, f := range r[what][1:] {
		if f.name != kernel && (name == "" || f.value < least) {
			name, least = f.name, f.value
		}
	}
	return name
}

func measureFleet(s *session, agents int) {
	r := results{}
	run := func(sv supervisor) bool {
		return s.experiment(fmt.Sprintf("%s with %d", sv.name, agents), func(l *lab) { l.supervise(sv, agents, r, true) })
	}
	if !run(st2Supervisor(plain)) {
		return
	}
	for _, peer := range peerSupervisors {
		if slices.Contains(s.PeerSizes, agents) && s.installed(peer.name, peer.program) {
			run(peer)
		}
	}
	s.experiment(fmt.Sprintf("%s with %d", kernel, agents), func(l *lab) { l.spawnLoop(agents, r) })

	out := s.report
	out.compare(r.row(coldStart, "ms", agents), "runit", atMost(1))
	out.compare(r.row(replacement, "ms", agents), "runit", atMost(0.9))
	if i := slices.IndexFunc(r[replacement], func(f figure) bool { return f.name == "pm2" }); i >= 0 {
		out.add(row{what: replacement, unit: "ms", agents: agents, value: r[replacement][0].value, against: r[replacement][i], target: atMost(0.5)})
	}
	out.compare(r.row(memory, "MiB", agents), "runit", atMost(1.0/3))
	out.compare(r.row(stopAll, "ms", agents), r.lowest(stopAll), atMost(0.5))
	out.add(r.row(stopReturn, "ms", agents))
	idle := r.row(wakeUps, "/s", agents)
	idle.target = atMost(0)
	out.add(idle)
	added := r.row(addition, "ms", agents)
	if few, ok := out.earlier(addition, 100); ok && agents >= 10_000 {
		added.others = append(added.others, figure{"st2 with 100:", few})
		out.compare(added, "st2 with 100:", atMost(1.5))
	} else {
		out.compare(added, "s6", atMost(1))
	}
	out.compare(r.row(listing, "ms", agents), r.lowest(listing), atMost(0.5))
	doctor := r.row(doctoring, "ms", agents)
	doctor.against, doctor.target = figure{listing, r[listing][0].value}, atMost(2)
	out.add(doctor)
	if r[watching] != nil {
		top := r.row(watching, "% of a core", agents)
		top.target = atMost(1)
		out.add(top)
	}
}

// measureShapes runs awkward fleets beside a plain one.
func measureShapes(s *session, agents int) {
	// Three more fleets of the largest size would double the whole run.
	if !slices.Contains(s.PeerSizes, agents) {
		return
	}
	r := results{}
	for _, form := range []shape{plain, mixed, wide} {
		sv := st2Supervisor(form)
		sv.name = string(form)
		if !s.experiment(fmt.Sprintf("%s with %d", form, agents), func(l *lab) { l.supervise(sv, agents, r, false) }) {
			return
		}
	}
	for i, form := range []string{"deep, long, mixed formats", "all tasks in one agent"} {
		for _, f := range [][2]string{{coldStart, "ms"}, {replacement, "ms"}, {memory, "MiB"}, {addition, "ms"}, {listing, "ms"}, {stopAll, "ms"}} {
			s.report.add(row{what: f[0] + ": " + form, unit: f[1], agents: agents, value: r[f[0]][i+1].value, against: r[f[0]][0]})
		}
	}
}

func (l *lab) writeTask(i int) { l.write(taskPath(i), l.tasks.script(i, "exec sleep 86400")) }

// supervise takes one supervisor through a fleet's life.
func (l *lab) supervise(sv supervisor, tasks int, r results, withIdle bool) {
	for i := range tasks {
		l.writeTask(i)
	}
	daemon := l.start(sv.configure(l, tasks)...)
	r.put(coldStart, sv.name, ms(l.signalled(tasks).Sub(daemon.began)))
	if sv.name == "pm2" {
		l.wait(daemon) // This is only its client.
	}
	l.settle()
	if withIdle {
		_, woken := l.idle(l.overhead(), 2*time.Second)
		r.put(wakeUps, sv.name, woken)
	}
	if sv.list != nil {
		r.put(listing, sv.name, l.medians(9, l.command(sv.list...))[0])
	}
	if sv.name == "st2" {
		for i := range tasks { // Without presence, doctor finds problems.
			l.write(agentDir(i)+"/status", "available\n")
		}
		r.put(doctoring, sv.name, l.medians(9, l.command("st2", "doctor", "--host", host))[0])
		if slices.Contains(l.PeerSizes, tasks) {
			r.put(watching, sv.name, l.idleTop())
		}
	}
	r.put(replacement, sv.name, l.replacements(tasks, func(int) {}))
	if sv.add != nil {
		r.put(addition, sv.name, l.medians(additions, func(round int) time.Duration { return l.addTask(sv, tasks+round) })[0])
	}
	l.settle()
	r.put(memory, sv.name, pss(l.overhead()))
	if sv.stop == nil {
		began := time.Now()
		check(syscall.Kill(daemon.pid, sv.stopSignal))
		r.put(stopAll, sv.name, ms(l.allGone().Sub(began)))
		return
	}
	stop := l.start(sv.stop...)
	r.put(stopAll, sv.name, ms(l.allGone().Sub(stop.began)))
	if sv.name == "st2" {
		r.put(stopReturn, sv.name, ms(l.wait(stop).Sub(stop.began)))
	}
}

// replacements kills each task at most once, so that no restart is delayed.
func (l *lab) replacements(tasks int, killed func(task int)) float64 {
	rounds := min(kills, tasks)
	return l.medians(rounds, func(round int) time.Duration {
		l.pause(breather)
		task, began := round*tasks/rounds, time.Now()
		check(syscall.Kill(l.tasks.latest[task], syscall.SIGKILL))
		killed(task)
		return l.signalled(1).Sub(began)
	})[0]
}

func (l *lab) addTask(sv supervisor, i int) time.Duration {
	l.pause(4 * breather)
	l.writeTask(i)
	began := time.Now()
	if tell := sv.add(l, i); tell != nil {
		defer l.wait(l.start(tell...))
	}
	return l.signalled(1).Sub(began)
}

// spawnLoop does what any supervisor must, and nothing else.
func (l *lab) spawnLoop(tasks int, r results) {
	for i := range tasks {
		l.writeTask(i)
	}
	null := must(os.OpenFile(os.DevNull, os.O_RDWR, 0))
	defer null.Close()
	running, began := make([]process, tasks), time.Now()
	spawn := func(i int) { running[i] = l.startOn(null, null, null, l.path(taskPath(i))) }
	for i := range tasks {
		spawn(i)
	}
	r.put(coldStart, kernel, ms(l.signalled(tasks).Sub(began)))
	r.put(replacement, kernel, l.replacements(tasks, func(i int) {
		receive(l, running[i].done, "a killed task")
		spawn(i)
	}))
	began = time.Now()
	for _, p := range running {
		check(syscall.Kill(p.pid, syscall.SIGTERM))
	}
	r.put(stopAll, kernel, ms(l.allGone().Sub(began)))
}

// inTerminal runs a program on a terminal whose output is thrown away. The
// channel is closed at its first output.
func (l *lab) inTerminal(argv ...string) (process, <-chan struct{}) {
	master, slave, err := pty.Open()
	check(err)
	defer slave.Close()
	check(pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}))
	p, drew := l.startOn(slave, slave, slave, argv...), make(chan struct{})
	go func() {
		defer master.Close()
		buffer := make([]byte, 64<<10)
		_, err := master.Read(buffer)
		for close(drew); err == nil; {
			_, err = master.Read(buffer)
		}
	}()
	return p, drew
}

func (l *lab) idleTop() float64 {
	top, drew := l.inTerminal("st2", "top", "--host", host)
	receive(l, drew, "st2 top")
	l.settle()
	percent, _ := l.idle([]int{top.pid}, topWindow)
	check(syscall.Kill(top.pid, syscall.SIGKILL))
	receive(l, top.done, "st2 top to end")
	return percent
}
