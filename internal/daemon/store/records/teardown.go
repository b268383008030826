package records

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// teardownBytes leaves room for some hundred thousand tasks.
const teardownBytes = 64 << 20

// Teardown holds the stop marks of a whole fleet. They share one file, with a
// line for each task, because a file apiece costs more than the signals do.
type Teardown struct{ marks map[spec.RuntimeID]string }

// Has reports whether a generation was asked to end.
func (t Teardown) Has(gen messages.Generation) bool {
	mark, listed := t.marks[gen.Task]
	return listed && mark == stopMark(gen)
}

// Tasks lists the tasks that have a mark.
func (t Teardown) Tasks() []spec.RuntimeID { return slices.Sorted(maps.Keys(t.marks)) }

func (s Store) teardownPath() string { return filepath.Join(s.own, "teardown") }

// Teardown returns the marks that no supervisor has taken over yet.
func (s Store) Teardown() (Teardown, error) {
	data, err := s.fs.ReadFile(s.teardownPath(), teardownBytes)
	t := Teardown{marks: map[spec.RuntimeID]string{}}
	for line := range strings.Lines(string(data)) {
		mark, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		t.marks[spec.RuntimeID(id)] = mark
	}
	return t, fsys.IgnoreMissing(err)
}

// MarkTeardown is MarkStop for many generations at once.
func (s Store) MarkTeardown(gens []messages.Generation) error {
	t, err := s.Teardown()
	if err != nil {
		return err
	}
	for _, gen := range gens {
		t.marks[gen.Task] = stopMark(gen)
	}
	var data []byte
	for _, id := range t.Tasks() {
		data = append(data, t.marks[id]+"\t"+string(id)+"\n"...)
	}
	return s.inFolder(s.teardownPath(), func() error { return fsys.Replace(s.fs, s.teardownPath(), data, fsys.Write{Perm: 0o600}) })
}

// EndTeardown removes the file.
func (s Store) EndTeardown() error { return fsys.Discard(s.fs, s.teardownPath()) }
