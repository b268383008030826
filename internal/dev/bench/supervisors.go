//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// supervisor is one contender. Each runs the scripts at taskPath.
type supervisor struct {
	name, program string
	// configure returns the command that starts the fleet.
	configure func(l *lab, tasks int) []string
	// add makes a running supervisor start task i, and returns the command
	// that tells it so, if it needs one. It is nil if that takes a slow scan.
	add func(l *lab, i int) []string
	// list prints the state of all tasks.
	list []string
	// stop is the command that stops all tasks. Without one, stopSignal does.
	stop       []string
	stopSignal syscall.Signal
}

// PeerNames lists what st2 is compared with.
func PeerNames() []string {
	names := []string{"tmux", "dtach"}
	for _, p := range peerSupervisors {
		names = append(names, p.name)
	}
	return names
}

func st2Supervisor(s shape) supervisor {
	return supervisor{
		name: "st2",
		configure: func(l *lab, tasks int) []string {
			l.declareFleet(tasks, s)
			return st2Up
		},
		add: func(l *lab, i int) []string {
			l.declare(i, plain)
			return nil
		},
		list: []string{"st2", "tasks", "--host", host},
		stop: []string{"st2", "down", "--host", host},
	}
}

// st2Up puts the audit off, which would fall in some samples and not others.
var st2Up = []string{"st2", "up", "--host", host, "--interval", "3600"}

// No peer keeps logs, which would cost runit and s6 two more processes a task.
var peerSupervisors = []supervisor{
	{
		name: "runit", program: "runsvdir", stopSignal: syscall.SIGHUP,
		configure: func(l *lab, _ int) []string {
			// runsvdir would sleep on a folder that changed within this second.
			check(os.Chtimes(l.path("tasks"), time.Time{}, time.Now().Add(-time.Minute)))
			return []string{"runsvdir", "tasks"}
		},
	},
	{
		name: "s6", program: "s6-svscan", stopSignal: syscall.SIGTERM,
		configure: func(l *lab, tasks int) []string {
			// s6 waits a second before it relaunches a task that never said it was ready.
			for i := range tasks {
				l.write(filepath.Join(filepath.Dir(taskPath(i)), "notification-fd"), "4\n")
				l.write(taskPath(i), l.tasks.script(i, "echo >&4\nexec sleep 86400 4>&-"))
			}
			return []string{"s6-svscan", "-c", strconv.Itoa(tasks + additions + 2), "tasks"}
		},
		add: func(*lab, int) []string { return []string{"s6-svscanctl", "-a", "tasks"} },
	},
	{
		name: "supervisord", program: "supervisord", stopSignal: syscall.SIGTERM,
		configure: configureSupervisord,
		list:      []string{"supervisorctl", "-c", "supervisord.conf", "status"},
	},
	{
		name: "pm2", program: "pm2",
		configure: func(l *lab, tasks int) []string {
			l.env = append(l.env, "PM2_HOME="+l.path("pm2"), "PM2_DISCRETE_MODE=true", "PM2_DISABLE_VERSION_CHECK=true", "PM2_NO_INTERACTION=true",
				"PM2_CONCURRENT_ACTIONS=100")
			return startWithPM2(l, 0, tasks)
		},
		add:  func(l *lab, i int) []string { return startWithPM2(l, i, i+1) },
		list: []string{"pm2", "jlist"},
		stop: []string{"pm2", "stop", "all", "--silent"},
	},
}

// configureSupervisord makes one group, as supervisord stops groups one by one.
func configureSupervisord(l *lab, tasks int) []string {
	dir := strings.ReplaceAll(l.dir, "%", "%%")
	l.write("supervisord.conf", fmt.Sprintf(`[supervisord]
nodaemon=true
silent=true
loglevel=warn
minfds=%[2]d
[unix_http_server]
file=%[1]s/supervisord.sock
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[supervisorctl]
serverurl=unix://%[1]s/supervisord.sock
[program:task]
command=tasks/t%%(process_num)d/run
process_name=t%%(process_num)d
numprocs=%[3]d
startsecs=0
autorestart=true
redirect_stderr=true
stdout_logfile=NONE
`, dir, 2*tasks+64, tasks))
	return []string{"supervisord", "-c", "supervisord.conf"}
}

func startWithPM2(l *lab, from, to int) []string {
	type app struct {
		Name        string `json:"name"`
		Script      string `json:"script"`
		Interpreter string `json:"interpreter"`
		Out         string `json:"out_file"`
		Errors      string `json:"error_file"`
		Vizion      bool   `json:"vizion"`
		Metrics     bool   `json:"pmx"`
		TreeKill    bool   `json:"treekill"`
	}
	var apps []app
	for i := from; i < to; i++ {
		apps = append(apps, app{Name: agentName(i), Script: l.path(taskPath(i)), Interpreter: "none", Out: os.DevNull, Errors: os.DevNull})
	}
	return []string{"pm2", "start", l.write(fmt.Sprintf("apps%d.json", from), string(must(json.Marshal(apps)))), "--silent"}
}
