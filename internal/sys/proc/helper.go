package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	// CaptureBytes is how much of a stream's end a helper keeps: failures print last.
	CaptureBytes = 256 << 10
	// drainLimit is how long a descendant may hold the streams of a helper that has ended.
	drainLimit = 200 * time.Millisecond
	// complaintBytes is how much of stderr an error repeats.
	complaintBytes = 2 << 10
)

// ErrTimeout reports a helper that passed its Limit.
var ErrTimeout = errors.New("timed out")

// Helper is a short, non-interactive command. The first four fields are Command's.
type Helper struct {
	Argv, Env, Wrapper []string
	Dir                string
	Stdin              []byte
	// Limit is the deadline. Zero leaves it to the context.
	Limit time.Duration
}

// Output is the end of a stream.
type Output struct {
	Bytes []byte
	// Dropped counts the bytes before those.
	Dropped int64
}

// String marks a truncated stream as such.
func (o Output) String() string {
	if o.Dropped > 0 {
		return fmt.Sprintf("[%d earlier bytes dropped]\n%s", o.Dropped, o.Bytes)
	}
	return string(o.Bytes)
}

func (o Output) last(n int) Output {
	cut := max(len(o.Bytes)-n, 0)
	return Output{Bytes: o.Bytes[cut:], Dropped: o.Dropped + int64(cut)}
}

// Result is what a helper did. Exit is unknown if it did not end by itself.
type Result struct {
	Exit           Exit
	Stdout, Stderr Output
}

// Run waits for the helper and keeps CaptureBytes of each stream. Any exit but
// status 0 is an error that quotes stderr. After a timeout, a cancellation or
// a failure to deliver Stdin, the helper's whole group has been killed.
func (h Helper) Run(ctx context.Context) (Result, error) { return h.run(ctx, CaptureBytes) }

// RunWholeStdout is Run with no bound on stdout, for output that must be parsed.
func (h Helper) RunWholeStdout(ctx context.Context) (Result, error) {
	return h.run(ctx, math.MaxInt/2)
}

func (h Helper) run(ctx context.Context, stdoutBytes int) (result Result, err error) {
	if h.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, h.Limit, fmt.Errorf("%w after %.1fs", ErrTimeout, h.Limit.Seconds()))
		defer cancel()
	}
	exited := make(chan Exit, 1)
	id, streams, err := h.start(func(exit Exit) { exited <- exit })
	defer closeAll(streams)
	if err != nil {
		return result, err
	}
	stdout, stderr := capture(streams[1], stdoutBytes), capture(streams[2], CaptureBytes)
	undelivered := feed(streams[0], h.Stdin)
	select {
	case result.Exit = <-exited:
	case err = <-undelivered:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		err = errors.Join(err, id.EndGroup(syscall.SIGKILL, 0))
	}
	for _, stream := range streams {
		_ = stream.SetDeadline(time.Now().Add(drainLimit)) // Stdin may be closed already.
	}
	result.Stdout, result.Stderr = <-stdout, <-stderr
	if err == nil {
		err = result.Exit.Err()
	}
	if complaint := strings.TrimSpace(result.Stderr.last(complaintBytes).String()); err != nil && complaint != "" {
		err = fmt.Errorf("%w: %s", err, complaint)
	}
	return result, err
}

// start returns our ends of the helper's three streams.
func (h Helper) start(exited func(Exit)) (id ID, ours [3]*os.File, err error) {
	var theirs [3]*os.File
	defer func() { closeAll(theirs) }()
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return id, ours, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	id, err = Spawn(Command{
		Argv: h.Argv, Env: h.Env, Dir: h.Dir, Wrapper: h.Wrapper,
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2],
	}, exited)
	return id, ours, err
}

func closeAll(files [3]*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// feed reports a failure to write. A helper that closes its input has merely
// declined the rest, and its exit status says whether that is a failure.
func feed(to *os.File, data []byte) <-chan error {
	failed := make(chan error, 1)
	go func() {
		defer to.Close()
		if _, err := to.Write(data); err != nil && !errors.Is(err, syscall.EPIPE) {
			failed <- fmt.Errorf("cannot deliver its input: %w", err)
		}
	}()
	return failed
}

// Tail is a writer that keeps the last Keep bytes.
type Tail struct {
	Keep int
	seen Output
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.seen.Bytes = append(t.seen.Bytes, p...); len(t.seen.Bytes) > 2*t.Keep {
		end := t.End()
		t.seen = Output{Bytes: append(t.seen.Bytes[:0], end.Bytes...), Dropped: end.Dropped}
	}
	return len(p), nil
}

// End returns what is kept.
func (t *Tail) End() Output { return t.seen.last(t.Keep) }

func capture(from *os.File, keep int) <-chan Output {
	done := make(chan Output, 1)
	go func() {
		t := Tail{Keep: keep}
		if _, err := io.Copy(&t, from); errors.Is(err, os.ErrDeadlineExceeded) {
			// On a busy machine the deadline can pass with output still in the pipe.
			_ = from.SetDeadline(time.Time{})
			if raw, err := from.SyscallConn(); err == nil {
				_ = raw.Read(func(fd uintptr) bool {
					rest := make([]byte, CaptureBytes)
					n, _ := syscall.Read(int(fd), rest)
					_, _ = t.Write(rest[:max(n, 0)])
					return true
				})
			}
		}
		done <- t.End()
	}()
	return done
}
