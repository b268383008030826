package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

// acceptPause follows a failed accept, as when descriptors have run out.
const acceptPause = 100 * time.Millisecond

// Serve answers on a socket, private to its owner, until ctx ends.
func Serve(ctx context.Context, c client.Client, path string) error {
	if len(path) > wire.MaxSocketPath {
		return fmt.Errorf("cannot listen on %s: the path has %d bytes and the limit is %d", path, len(path), wire.MaxSocketPath)
	}
	removeIfStale(ctx, path)
	fd, err := wire.Listen(path)
	if err != nil {
		return fmt.Errorf("cannot serve: %w", err)
	}
	listener := os.NewFile(uintptr(fd), path)
	defer listener.Close()
	defer os.Remove(path)
	defer context.AfterFunc(ctx, func() { _ = listener.SetDeadline(time.Now()) })()
	raw, err := listener.SyscallConn()
	for err == nil {
		err = raw.Read(func(uintptr) bool {
			accepted, err := wire.Accept(fd)
			if err == nil {
				go func(conn *os.File) {
					defer conn.Close()
					_ = ServeOne(ctx, c, conn, conn) // One client's trouble is its own.
				}(os.NewFile(uintptr(accepted), path))
			} else if !errors.Is(err, syscall.EAGAIN) {
				time.Sleep(acceptPause)
			}
			return !errors.Is(err, syscall.EAGAIN)
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("cannot serve: %w", err)
}

// removeIfStale takes away a socket that a dead server left, and nothing else.
func removeIfStale(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := wire.Dial(ctx, path)
	if wire.NobodyListens(err) {
		_ = os.Remove(path)
	}
	_ = conn.Close()
}

// ServeOne answers one connection, until either side closes or ctx ends.
func ServeOne(ctx context.Context, c client.Client, in io.Reader, out io.Writer) error {
	done := make(chan error, 1)
	go func() { done <- answer(ctx, c, in, out) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}

func answer(ctx context.Context, c client.Client, in io.Reader, out io.Writer) error {
	say := json.NewEncoder(out).Encode
	var r request
	if err := readLine(in, &r); err != nil {
		return say(reply{Error: "cannot read the request: " + err.Error()})
	}
	switch r.Op {
	case "list":
		rows, err := c.Rows()
		if err != nil {
			return say(reply{Error: err.Error()})
		}
		return say(reply{Sessions: rows})
	case "route":
		session, err := c.DialRef(ctx, r.Name)
		if err != nil {
			return say(reply{Error: err.Error()})
		}
		defer session.Close()
		if err := say(reply{OK: true}); err != nil {
			return err
		}
		splice(session, in, out)
		return nil
	}
	return say(reply{Error: fmt.Sprintf("unknown op %q", r.Op)})
}

// splice ends when the client drops, or has been given all that the session said.
func splice(session *client.Conn, in io.Reader, out io.Writer) {
	go func() {
		// A write fails when the session has gone, but its last output may be unread.
		if _, err := io.Copy(session.File, in); !errors.Is(err, syscall.EPIPE) {
			_ = session.Close()
		}
	}()
	_, _ = io.Copy(out, session.File)
}
