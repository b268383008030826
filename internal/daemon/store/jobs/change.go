package jobs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// With these, a job and the results of all before it fit in one message.
const (
	titleBytes  = 400
	bodyBytes   = 256 << 10
	resultBytes = 64 << 10
	mostAfter   = 200
)

func checkText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("the %s is longer than %d bytes: put it in a file and give the path", what, limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fmt.Errorf("the %s is not UTF-8 text: convert it, as with iconv -t UTF-8", what)
	}
	return nil
}

func checkOrder(o messages.JobOrder) error {
	switch {
	case strings.TrimSpace(o.Title) == "" || strings.ContainsAny(o.Title, "\r\n"):
		return errors.New("the title must be one line of text: give the rest with -m")
	case len(o.After) > mostAfter:
		return fmt.Errorf("it comes after more than %d jobs: gather some of them under a job of their own", mostAfter)
	}
	return errors.Join(checkText("title", o.Title, titleBytes), checkText("body", o.Body, bodyBytes), checkText("key", o.Key, titleBytes))
}

func (s Store) now() time.Time { return s.bus.Now().UTC().Truncate(time.Millisecond) }

// Add queues a job durably. An order with a key that its sender has used before returns the first one's job.
func (s Store) Add(o messages.JobOrder) (j messages.Job, err error) {
	o.After = slices.Compact(slices.Sorted(slices.Values(o.After)))
	if err = checkOrder(o); err == nil {
		j, err = s.add(o)
	}
	if err != nil {
		return j, fmt.Errorf("cannot add the job: %w", err)
	}
	return s.readiness(j)
}

func (s Store) add(o messages.JobOrder) (messages.Job, error) {
	j := messages.Job{JobOrder: o, State: messages.JobWaiting, Revision: 1, Added: s.now()}
	for _, folder := range []string{newFolder, begunFolder, endedFolder, keysFolder} {
		if err := fsys.MkdirAll(s.fs, s.folder(folder), 0o700, false); err != nil {
			return j, err
		}
	}
	unlock, err := s.Lock()
	if err != nil {
		return j, err
	}
	defer unlock()
	if first, found, err := s.keyed(o); found || err != nil {
		return first, err
	}
	for _, id := range o.After {
		if _, _, err := s.find(id); err != nil {
			return j, err
		}
	}
	if j.ID, err = s.nextID(); err == nil && o.Key != "" {
		err = s.put(s.keyPath(o), fmt.Appendln(nil, j.ID))
	}
	if err == nil {
		err = s.write(newFolder, j)
	}
	if err != nil {
		return j, err
	}
	s.record(j, o.AddedBy, "added")
	if j.ID%shelfJobs == 0 {
		_ = s.prune(j.ID) // The next shelf's first job tries again.
	}
	return j, nil
}

// readNumber returns 0 for a file that is missing.
func (s Store) readNumber(path string) (id messages.JobID, err error) {
	data, err := s.fs.ReadFile(path, 64)
	if err != nil {
		return 0, fsys.IgnoreMissing(err)
	}
	if id.UnmarshalText([]byte(strings.TrimSpace(string(data)))) != nil {
		return 0, fmt.Errorf("%s holds no job's number: %w", path, ErrDamaged)
	}
	return id, nil
}

// nextID spends a number before it is used, so that none is used twice.
func (s Store) nextID() (messages.JobID, error) {
	path := s.folder("last")
	last, err := s.readNumber(path)
	if last == 0 && err == nil {
		untouched, begun, listErr := s.Unfiled()
		ended, shelfErr := s.shelved(func(uint64) bool { return true })
		last, err = slices.Max(slices.Concat(untouched, begun, ended, []messages.JobID{0})), errors.Join(listErr, shelfErr)
		// Whoever made the folders on the way here may not have synced them.
		for dir := s.dir; err == nil && dir != filepath.Dir(s.scope.Catalog); dir = filepath.Dir(dir) {
			err = s.fs.Sync(dir)
		}
	}
	if err != nil {
		return 0, err
	}
	return last + 1, s.put(path, fmt.Appendln(nil, last+1))
}

func (s Store) keyPath(o messages.JobOrder) string {
	sum := sha256.Sum256([]byte(string(o.AddedBy) + "\x00" + o.Key))
	return filepath.Join(s.dir, keysFolder, hex.EncodeToString(sum[:]))
}

// keyed finds the job of an order's key. A key with no job is that of an add that was killed.
func (s Store) keyed(o messages.JobOrder) (j messages.Job, found bool, err error) {
	if o.Key == "" {
		return j, false, nil
	}
	id, err := s.readNumber(s.keyPath(o))
	if id == 0 {
		return j, false, err
	}
	j, folder, err := s.find(id)
	switch {
	case errors.Is(err, ErrNoJob):
		return j, false, nil
	case err != nil:
		return j, false, err
	case !reflect.DeepEqual(j.JobOrder, o):
		return j, true, fmt.Errorf("its idempotency key was used for job %s, with different content", id)
	}
	return j, true, s.fs.Sync(filepath.Dir(s.path(folder, id))) // The first writer may have died before its sync.
}

// Move changes a job durably, or returns it as it is with a messages.JobRefusal.
// Its letters wait for Post. still, if set, has the last word under the lock.
func (s Store) Move(m messages.JobMove, still func(messages.Job) error) (messages.Job, error) {
	if err := checkText("text", m.Text, resultBytes); err != nil {
		return messages.Job{}, fmt.Errorf("cannot %s job %s: %w", m.Step, m.Job, err)
	}
	unlock, err := s.Lock()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w on %s: %s", ErrNoJob, s.scope.Host, m.Job)
	}
	if err != nil {
		return messages.Job{}, err
	}
	defer unlock()
	before, folder, err := s.find(m.Job)
	if err == nil {
		before, err = s.readiness(before)
	}
	if err != nil {
		return before, err
	}
	j, err := before.Moved(m, s.now())
	switch {
	case err != nil:
	case m.Step == messages.RetryJob && folder != endedFolder:
		err = messages.JobRefusal(fmt.Sprintf("cannot retry job %s yet: its ending has not been told", j.ID))
	case still != nil:
		err = still(before)
	}
	if err != nil {
		return before, err
	}
	for _, letter := range []*messages.JobLetter{&j.Notice, &j.Ending} {
		if letter.Kind != "" && letter.Name == "" {
			letter.Name = string(s.bus.NewName())
		}
	}
	if err := s.begin(folder, j); err != nil {
		return before, err
	}
	s.recordMove(before, j, m)
	return s.readiness(j)
}

func (s Store) begin(from string, j messages.Job) error {
	if from != begunFolder {
		if err := s.fs.Rename(s.path(from, j.ID), s.path(begunFolder, j.ID)); err != nil {
			return fmt.Errorf("cannot write job %s: %w", j.ID, err)
		}
	}
	return s.write(begunFolder, j)
}

var stepWords = map[messages.JobStep]string{
	messages.AssignJob: "took", messages.FinishJob: "asked for the check of", messages.FailCheck: "failed the check of",
	messages.ReleaseJob: "lost", messages.ParkJob: "lost", messages.RetryJob: "retried",
	messages.RemindJob: "was reminded of", messages.StallJob: "stays idle with",
}

var endWords = map[messages.JobState]string{messages.JobDone: "finished", messages.JobFailed: "failed", messages.JobCancelled: "cancelled"}

func (s Store) recordMove(before, j messages.Job, m messages.JobMove) {
	verb, agent := stepWords[m.Step], m.Agent
	if j.State.Ended() {
		verb = endWords[j.State]
	}
	if m.Step != messages.CancelJob && m.Step != messages.RetryJob && before.Holder != "" {
		agent = before.Holder
	}
	s.record(j, agent, verb)
}

// record leaves out the title, which is as private as a message's subject.
func (s Store) record(j messages.Job, agent spec.AgentID, verb string) {
	if agent == "" {
		verb = "the operator " + verb
	}
	if j.State == messages.JobWaiting {
		j, _ = s.readiness(j) // At worst the history says waiting.
	}
	history.Open(s.bus, s.scope).Add(messages.Event{
		Kind: messages.JobEvent, Agent: agent, Summary: verb + " job " + j.ID.String(), Ref: j.ID.String(), State: string(j.State),
	})
}
