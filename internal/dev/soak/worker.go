//go:build linux

package soak

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const workerArg = "worker"

// temper is how a worker behaves.
type temper string

const (
	plain    temper = "plain"
	stubborn temper = "stubborn" // Only SIGKILL ends it.
	parent   temper = "parent"   // It has a helper in its process group, which outlives it.
	drowsy   temper = "drowsy"   // It starts no process, since one would keep it awake.
)

const helperSuffix = "+helper"

// event is what a journal line reports.
type event string

const (
	started    event = "started"
	overlapped event = "overlapped"
	signalled  event = "signalled"
	typed      event = "typed"
	handled    event = "handled"
	slotRead   event = "slot"
	jobDone    event = "job"
)

// entry is one line of the journal, which all workers append to. It lies
// outside the disk that is filled.
type entry struct {
	At         time.Time
	Task       string
	PID, Start int
	Event      event
	Text       string
}

type worker struct {
	task    string
	temper  temper
	self    process
	journal *os.File
}

func (w worker) log(e event, text string) {
	_ = json.NewEncoder(w.journal).Encode(entry{time.Now(), w.task, w.self.pid, w.self.start, e, text})
}

// work is the whole life of a task.
func work(dir, task string, t temper) int {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGINT)
	journal, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 2
	}
	w := worker{task: task, temper: t, journal: journal}
	w.self, _ = readProcess(os.Getpid())
	w.claim(filepath.Join(dir, "marks", task))
	if _, err := os.Stat(poisonFile(dir, task)); err == nil {
		fmt.Println("poisoned")
		return 3
	}
	w.log(started, "")
	fmt.Println(task, "is at work")
	if t != drowsy {
		w.scatter()
	}
	if t == parent {
		_ = exec.Command(os.Args[0], workerArg, dir, task+helperSuffix, string(plain)).Start()
	}
	if !strings.Contains(task, ".") {
		go w.readTerminal()
	}
	for sig := range signals {
		if w.log(signalled, sig.String()); t != stubborn {
			break
		}
	}
	return 1
}

// scatter starts one child in a group of its own, and one in a session of its
// own. Their last argument says whose they are.
func (w worker) scatter() {
	for _, apart := range []syscall.SysProcAttr{{Setpgid: true}, {Setsid: true}} {
		child := exec.Command("sleep", "1000000", strconv.Itoa(w.self.pid))
		child.SysProcAttr = &apart
		_ = child.Start()
	}
}

// scatteredBy returns the PID of the worker that has scattered p, or 0.
func scatteredBy(p process) (pid int) {
	if p.name == "sleep" && len(p.argv) == 3 {
		pid, _ = strconv.Atoi(p.argv[2])
	}
	return pid
}

func poisonFile(dir, task string) string { return filepath.Join(dir, "marks", task+".poison") }

// claim takes the task's lock for life, which shows a duplicate however brief.
func (w worker) claim(path string) {
	fd, _ := syscall.Open(path, syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	whole := syscall.Flock_t{Type: syscall.F_WRLCK}
	if holder := whole; syscall.FcntlFlock(uintptr(fd), syscall.F_GETLK, &holder) == nil && holder.Type != syscall.F_UNLCK {
		// The last threads of a dead process may still hold its files.
		if p, found := readProcess(int(holder.Pid)); found && !p.zombie {
			w.log(overlapped, fmt.Sprint(p.pid))
		}
	}
	_ = syscall.FcntlFlock(uintptr(fd), syscall.F_SETLKW, &whole)
}

const backlogNotice = "[DING] unread st2 messages remain; check your inbox"

// noticeID returns the message that a line announces, if the line is exactly one notice.
func noticeID(line string) string {
	m := regexp.MustCompile(`^\[DING\] new st2 message: \[id:(\w{6})\] [^\[]*; check your inbox$`).FindStringSubmatch(line)
	if m == nil {
		return ""
	}
	return m[1]
}

// readTerminal handles only the mail that it is told about, so a lost notice leaves a message unread.
func (w worker) readTerminal() {
	notices := make(chan string, 1024)
	go func() {
		for id := range notices {
			for w.handle(id) != nil {
				time.Sleep(time.Second) // The disk is full, or the declaration is being saved.
			}
		}
	}()
	unpaste := strings.NewReplacer("\x1b[200~", "", "\x1b[201~", "")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		line := unpaste.Replace(lines.Text())
		w.log(typed, line)
		if id := noticeID(line); id != "" || line == backlogNotice {
			notices <- id
		}
	}
}

// handle reads and archives the message with this ID, or all of them.
func (w worker) handle(id string) error {
	pattern := "*" + id + ".md"
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(os.Getenv("ST_DECLARATION")), "resources", "inbox", pattern))
	for _, path := range paths {
		text, err := w.read(path)
		if err == nil && bytes.Contains(text, []byte("job-assigned")) {
			err = w.doJob()
		}
		if err != nil {
			return err
		}
		w.log(handled, tokenIn(text))
		if err := w.archive(path); err != nil {
			return err
		}
		if slot := slotIn(text); slot != "" {
			w.log(slotRead, slot)
		}
	}
	return nil
}

// read uses no command for a sleeper, which could be put to sleep between two tries.
func (w worker) read(path string) ([]byte, error) {
	if w.temper == drowsy {
		return os.ReadFile(path)
	}
	return exec.Command("st2", "message", "read", "--raw", filepath.Base(path)).Output()
}

func (w worker) archive(path string) error {
	if w.temper != drowsy {
		return exec.Command("st2", "message", "archive", filepath.Base(path)).Run()
	}
	archive := filepath.Join(path, "../../archive")
	return errors.Join(os.MkdirAll(archive, 0o700), os.Rename(path, filepath.Join(archive, filepath.Base(path))))
}

// doJob ends the job that the agent holds, if it still does.
func (w worker) doJob() error {
	var held []struct{ ID, State string }
	out, err := exec.Command("st2", "job", "ls", "--mine", "--host", host, "--json").Output()
	if err == nil {
		err = json.Unmarshal(out, &held)
	}
	for _, j := range held {
		if j.State != "assigned" {
			continue
		}
		if err := exec.Command("st2", "job", "done", j.ID, "--host", host, "-m", "done").Run(); err != nil {
			return err
		}
		w.log(jobDone, j.ID)
	}
	return err
}

// journalReader returns each whole line of the journal once.
type journalReader struct {
	lines   *bufio.Reader
	partial []byte
}

func (j *journalReader) next() (entries []entry, err error) {
	for {
		more, err := j.lines.ReadBytes('\n')
		if j.partial = append(j.partial, more...); err == io.EOF {
			return entries, nil
		}
		var e entry
		if err := json.Unmarshal(j.partial, &e); err != nil {
			return nil, fmt.Errorf("cannot read the journal: %w", err)
		}
		entries, j.partial = append(entries, e), nil
	}
}
