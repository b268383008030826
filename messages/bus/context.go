package bus

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// ContextPath is the file that holds the agent's working state.
func (b Box) ContextPath() string { return b.path("context", "now.md") }

func (b Box) previousContextPath() string { return b.path("context", "previous.md") }

func (b Box) decisionsFolder() string { return b.path("context", "decisions") }

// Context returns the working state and when it was written. With none, the
// text is empty.
func (b Box) Context() ([]byte, time.Time, error) {
	text, err := b.readText(b.ContextPath())
	if err != nil {
		return nil, time.Time{}, err
	}
	info, err := b.bus.FS.Stat(b.ContextPath())
	return text, info.ModTime(), fsys.IgnoreMissing(err)
}

// PreviousContext returns the working state that the last change replaced.
func (b Box) PreviousContext() ([]byte, error) { return b.readText(b.previousContextPath()) }

func (b Box) readText(path string) ([]byte, error) {
	text, err := b.bus.FS.ReadFile(path, MaxBodyBytes)
	if err = fsys.IgnoreMissing(err); err != nil {
		return nil, fmt.Errorf("cannot read the context: %w", err)
	}
	return text, nil
}

// WriteContext replaces the working state, keeping the version before it.
func (b Box) WriteContext(text []byte) error {
	if len(text) > MaxBodyBytes {
		return fmt.Errorf("cannot write the context: it is larger than %d MiB", MaxBodyBytes>>20)
	}
	err := b.locked(func() error {
		old, err := b.readText(b.ContextPath())
		if len(bytes.TrimSpace(old)) > 0 && !bytes.Equal(old, text) {
			err = b.put(fsys.Replace, b.previousContextPath(), old, contextStyle)
		}
		if err != nil {
			return err
		}
		return b.put(fsys.Replace, b.ContextPath(), text, contextStyle)
	})
	if err != nil {
		return fmt.Errorf("cannot write the context: %w", err)
	}
	return nil
}

// AppendDecision adds one line to the decision log, as a file of its own.
func (b Box) AppendDecision(decision, why string) (Name, error) {
	decision, why = strings.TrimSpace(decision), strings.TrimSpace(why)
	if decision == "" || why == "" || strings.ContainsAny(decision+why, "\r\n") {
		return "", errors.New("cannot log the decision: the decision and its reason must be one non-empty line each")
	}
	if err := CheckText([]byte(decision + why)); err != nil {
		return "", fmt.Errorf("cannot log the decision: %w", err)
	}
	name := b.bus.NewName()
	line := fmt.Appendf(nil, "- %s %s. why: %s.\n", name.Sent().Time().UTC().Format(time.RFC3339),
		strings.TrimSuffix(decision, "."), strings.TrimSuffix(why, "."))
	if err := b.put(fsys.Publish, b.decisionsFolder()+"/"+string(name), line, contextStyle); err != nil {
		return "", fmt.Errorf("cannot log the decision: %w", err)
	}
	return name, nil
}

// Decisions returns the log's lines, oldest first.
func (b Box) Decisions() ([]byte, error) {
	names, err := b.names(b.decisionsFolder(), "")
	if err != nil {
		return nil, fmt.Errorf("cannot list the decisions: %w", err)
	}
	var log []byte
	for _, name := range names {
		line, err := b.readText(b.decisionsFolder() + "/" + string(name))
		if err != nil {
			return nil, err
		}
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
			log = append(append(log, line...), '\n')
		}
	}
	return log, nil
}
