package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Session is one start of a harness, as its Driver sees it. The methods may be
// called from any goroutine, and repeating a report costs nothing.
type Session struct {
	Config
	// Dir is private to the task and outlasts restarts. ShortDir is the same
	// folder under a name that fits a socket address, for this start only.
	Dir, ShortDir string
	// HookSet is the folder of this binary's verified hooks.
	HookSet string

	home       *home
	driver     Driver
	courier    *delivery.Courier
	companions sync.WaitGroup
	broken     chan error
	began      time.Time
	stopping   bool
	// launched is closed once the driver's Launch has returned.
	launched chan struct{}

	mu     sync.Mutex
	memory *memory
	// turn is what the harness last said. A failure hides it until the next one.
	turn, shown bus.Observed
	failure     *Failure
	// troubled is set while a provider fault may last, an earlier start's too.
	troubled, late  bool
	shownAt, idleAt time.Time
	plan            bus.Activity
	// taken holds the notices of this turn, and returned those of turns that failed.
	taken, returned map[bus.Name]bool
	// silentSince is zero while the driver has its link to the harness. deaf is set once the loss is a fault.
	silentSince time.Time
	deaf        bool
	// sideLog is where the running Side prints.
	sideLog string
	// owner is the process whose hooks count.
	owner int
	waits waits
}

func newSession(c Config, h *home, m *memory, newDriver NewDriver) *Session {
	s := &Session{Config: c, Dir: h.dir, ShortDir: h.short, home: h, memory: m, broken: make(chan error, 1), troubled: true}
	s.launched, s.taken, s.returned = make(chan struct{}), map[bus.Name]bool{}, map[bus.Name]bool{}
	s.turn = bus.Observed{
		Agent: string(c.Agent), Harness: string(c.Harness), PTYSession: string(c.Task),
		Incarnation: fmt.Sprintf("%d-%d", os.Getpid(), time.Now().UnixMilli()),
	}
	s.waits = newWaits(c)
	s.driver = newDriver(s)
	s.courier = delivery.New(delivery.Config{
		Scope: c.Scope, Agent: c.Agent, Transport: s.withinBudget(),
		Log: func(line string) { s.Logf("%s", line) }, Tick: s.tick,
	})
	s.courier.Hold(messages.HoldNotReady)
	return s
}

// Logf writes to driver.log in Dir. The terminal is the harness's.
func (s *Session) Logf(format string, args ...any) {
	s.home.log.Print(Masked(fmt.Sprintf(format, args...)))
}

// Box returns the agent's box, wherever its folder is now.
func (s *Session) Box() (bus.Box, error) { return s.courier.Box() }

// Retry says that a Send which was refused for this reason could succeed now.
func (s *Session) Retry(reason messages.HoldReason) { s.courier.Lift(reason) }

// Remember keeps what the next start needs to resume this conversation.
func (s *Session) Remember(conversation string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory.remember(conversation)
}

// WriteFile puts a private file in Dir, and returns its path.
func (s *Session) WriteFile(name, text string) (string, error) {
	path := filepath.Join(s.Dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = fsys.Replace(fsys.OS{}, path, []byte(text), fsys.Write{Perm: 0o600})
	}
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	return path, nil
}

// Environ is the environment of the harness, and of any process that runs its hooks.
func (s *Session) Environ() []string {
	env := append(os.Environ(), "ST_AGENT="+string(s.Agent), "CATALOG="+s.Scope.Catalog,
		socketVariable+"="+s.socket(), hooks.SetVariable+"="+s.HookSet)
	if self, err := os.Executable(); err == nil {
		env = append(env, "ST_BIN="+self, "PATH="+s.Path())
	}
	return env
}

// Path is the harness's $PATH. The ritual tells the model to run st2.
func (s *Session) Path() string {
	self, _ := os.Executable()
	if _, err := exec.LookPath("st2"); err != nil {
		return os.Getenv("PATH") + string(filepath.ListSeparator) + filepath.Dir(self)
	}
	return os.Getenv("PATH")
}

var errHooks = errors.New("the harness needs its hooks")

func (s *Session) verifyHooks() (err error) {
	if s.HookSet, err = hooks.Ready(fsys.OS{}, scope.Hooks()); err != nil {
		return fmt.Errorf("%w: %w", errHooks, err)
	}
	return nil
}

// Restore reads the saved context as it is now. A failure is a fault.
func (s *Session) Restore() Restored {
	box, err := s.Box()
	restored := Restore(directory.Open(s.Scope), s.Agent, s.introduction(), box, err)
	restored.Report(s.Scope, s.Agent, s.Task)
	return restored
}
