package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

const maxRecordBytes = 32 << 20

// Definition is all that is needed to start a session again.
type Definition struct {
	// Command is the resolved path of the program.
	Command string `json:"command"`
	// Program is the program as it was named, and the child's argv[0].
	Program        string            `json:"program,omitempty"`
	Args           []string          `json:"args"`
	DisplayCommand string            `json:"displayCommand"`
	Cwd            string            `json:"cwd"`
	Rows           uint16            `json:"rows"`
	Cols           uint16            `json:"cols"`
	Tags           map[string]string `json:"tags,omitempty"`
	DisplayName    string            `json:"displayName,omitempty"`
	ExtraEnv       map[string]string `json:"extraEnv,omitempty"`
	UnsetEnv       []string          `json:"unsetEnv,omitempty"`
	EnvFiles       []string          `json:"envFiles,omitempty"`
	Ephemeral      bool              `json:"ephemeral,omitempty"`
	IsolateEnv     bool              `json:"isolateEnv,omitempty"`
	// EndGroup extends a stop's promise to every exit: the child's process
	// group is emptied before the exit is recorded. So is the rest of what it has
	// started, unless ExtraEnv takes that out of the launch.
	EndGroup bool `json:"endGroup,omitempty"`
	// Owner is whatever its launcher calls itself. It is empty in a session started by hand.
	Owner string `json:"owner,omitempty"`
	// GraceMillis separates the hang-up from SIGKILL. 0 means 2 s.
	GraceMillis int64 `json:"graceMillis,omitempty"`
	// Exact is set only when JSON strings would spoil some bytes.
	Exact *Exact `json:"exact,omitempty"`
}

// Exact holds, as bytes, the parts of a Definition that need not be UTF-8.
type Exact struct {
	// Words is Command, Program and Cwd, then Args, joined by NULs.
	Words []byte `json:"words"`
	// Env is ExtraEnv as K=V entries joined by NULs.
	Env []byte `json:"env"`
}

// Seal prepares d for JSON.
func (d *Definition) Seal() {
	var env []string
	for _, k := range slices.Sorted(maps.Keys(d.ExtraEnv)) {
		env = append(env, k+"="+d.ExtraEnv[k])
	}
	d.Exact = &Exact{Words: Pack(append([]string{d.Command, d.Program, d.Cwd}, d.Args...)), Env: Pack(env)}
	if utf8.Valid(d.Exact.Words) && utf8.Valid(d.Exact.Env) {
		d.Exact = nil
	}
}

// Unseal undoes what JSON did to a sealed Definition.
func (d *Definition) Unseal() {
	if d.Exact == nil {
		return
	}
	if words := Unpack(d.Exact.Words); len(words) >= 3 {
		d.Command, d.Program, d.Cwd, d.Args = words[0], words[1], words[2], words[3:]
	}
	d.ExtraEnv = map[string]string{}
	for _, entry := range Unpack(d.Exact.Env) {
		k, v, _ := strings.Cut(entry, "=")
		d.ExtraEnv[k] = v
	}
}

// Pack joins strings that came from, or are bound for, the kernel.
func Pack(words []string) []byte { return []byte(strings.Join(words, "\x00")) }

// Unpack undoes Pack.
func Unpack(packed []byte) []string {
	if len(packed) == 0 {
		return nil
	}
	return strings.Split(string(packed), "\x00")
}

// Record is the content of <id>.json.
type Record struct {
	Generation Generation `json:"generation"`
	DaemonPID  int        `json:"daemonPid"`
	Definition
	CreatedAt    string `json:"createdAt"`
	LastAttachAt string `json:"lastAttachAt,omitempty"`

	HolderVersion string `json:"holderVersion,omitempty"`
	Protocol      int    `json:"protocol,omitempty"`
	// BootID and a start token make a PID name one process for ever.
	BootID      string `json:"bootId,omitempty"`
	DaemonStart uint64 `json:"daemonStartToken,omitempty"`
	// Folder is Root.Identity where the holder serves.
	Folder string `json:"folder,omitempty"`
	// ChildPID also names the child's process group and session.
	ChildPID   int    `json:"childPid,omitempty"`
	ChildStart uint64 `json:"childStartToken,omitempty"`

	Ending
}

// Holder identifies the holder process.
func (r Record) Holder() proc.ID {
	return proc.ID{Boot: r.BootID, PID: r.DaemonPID, Start: r.DaemonStart}
}

// Child identifies the program, and so its process group.
func (r Record) Child() proc.ID { return proc.ID{Boot: r.BootID, PID: r.ChildPID, Start: r.ChildStart} }

// Mark is the entry that only this generation's processes have in their environment.
func (r Record) Mark() string { return proc.EnvGeneration + "=" + r.Generation }

// Ending is the part of a Record that is written at exit.
type Ending struct {
	// ExitCode is 128+N after death by signal N.
	ExitCode   *int   `json:"exitCode,omitempty"`
	ExitSignal int    `json:"exitSignal,omitempty"`
	ExitedAt   string `json:"exitedAt,omitempty"`
	// Killed is set when the exit followed a request to stop.
	Killed    bool     `json:"killed,omitempty"`
	LastLines []string `json:"lastLines,omitempty"`
}

// Grace is how long a program has between the hang-up and SIGKILL.
func (d Definition) Grace() time.Duration {
	return cmp.Or(time.Duration(d.GraceMillis)*time.Millisecond, 2*time.Second)
}

// Keep reports whether the tag keep asks for the record to outlive the exit.
func (d Definition) Keep() bool {
	value, set := d.Tags["keep"]
	return set && !Negative(value)
}

// Negative reports whether a switch's value turns it off.
func Negative(value string) bool {
	return slices.Contains([]string{"false", "0", "no", "off"}, strings.ToLower(strings.TrimSpace(value)))
}

// Timestamp is the form of every time in records, events and stats.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func (r Root) readRaw(id ID) ([]byte, error) {
	if !ValidID(id) {
		return nil, NotFound(id)
	}
	data, err := fsys.OS{}.ReadFile(r.record(id), maxRecordBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, NotFound(id)
	}
	return data, err
}

// Read returns a session's record, or ErrNotFound. An empty file, which is
// what a power cut can leave, gives an empty record.
func (r Root) Read(id ID) (Record, error) {
	data, err := r.readRaw(id)
	if err != nil || len(data) == 0 {
		return Record{}, err
	}
	var rec Record
	if err := json.Unmarshal(data, &rec); err != nil {
		return Record{}, fmt.Errorf("cannot read %s: %w", r.record(id), err)
	}
	rec.Unseal()
	return rec, nil
}

// Request is what a launcher sends to a new holder.
type Request struct {
	Root       Root       `json:"root"`
	ID         ID         `json:"id"`
	Definition Definition `json:"definition"`
	// Env is the child's environment, packed.
	Env []byte `json:"env"`
	// Replace, if set, is the dead generation whose record may be overwritten.
	Replace *Generation `json:"replace,omitempty"`
}

// Reply is the new holder's answer: one of the two is set.
type Reply struct {
	Record  *Record  `json:"record,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// HolderArg, as the only argument, makes pty a holder that reads a Request.
const HolderArg = proc.HolderArg
