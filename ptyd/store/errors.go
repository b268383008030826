package store

import "fmt"

// Kind is a class of failure, for errors.Is. It can cross a socket.
type Kind string

func (k Kind) Error() string { return string(k) }

// The failures that callers tell apart.
const (
	ErrNotFound    Kind = "not found"
	ErrNotRunning  Kind = "not running"
	ErrRunning     Kind = "still running"
	ErrInUse       Kind = "in use"
	ErrNoProgram   Kind = "no such program"
	ErrNoFolder    Kind = "no such folder"
	ErrPathTooLong Kind = "socket path too long"
	ErrInvalid     Kind = "invalid"
	// ErrSuperseded means that the ID now belongs to another generation.
	ErrSuperseded Kind = "superseded"
	// ErrUnsupported means that the holder is too old for the request.
	ErrUnsupported Kind = "unsupported"
)

// Failure is an error of a known Kind, with a message for people.
type Failure struct {
	Kind    Kind   `json:"kind,omitempty"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.Kind }

// Fail makes a Failure.
func Fail(kind Kind, format string, args ...any) error {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// NotFound is the failure for an unknown ID or name.
func NotFound(ref string) error { return Fail(ErrNotFound, "Session %q not found.", ref) }

// InUse is the failure for an ID that has a record or a holder.
func InUse(id ID) error { return Fail(ErrInUse, "Session id %q is already in use.", id) }
