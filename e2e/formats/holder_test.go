package formats

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

const session = "talk"

// conversations are held in this order, each on one connection. The last ends the program.
var conversations = []struct {
	name, want string
	hold       func(context.Context, client.Client) (any, error)
}{
	{"peek", "ready", func(ctx context.Context, c client.Client) (any, error) {
		return c.Peek(ctx, session, client.PeekOptions{Plain: true})
	}},
	{"stats", "24x80", func(ctx context.Context, c client.Client) (any, error) {
		stats, err := c.Stats(ctx, session)
		return fmt.Sprint(stats.Terminal.Rows, "x", stats.Terminal.Cols), err
	}},
	{"await-clean", "clean", func(ctx context.Context, c client.Client) (any, error) { return "clean", c.WaitClean(ctx, session) }},
	{"guarded-send", "sent", guardedSend("one")},
	{"guarded-repeat", "repeat", guardedSend("one")},
	{"watch", "{true 7}", func(ctx context.Context, c client.Client) (any, error) { return c.Watch(ctx, session, "") }},
}

func guardedSend(id string) func(context.Context, client.Client) (any, error) {
	return func(ctx context.Context, c client.Client) (any, error) {
		verdict, err := c.SendGuarded(ctx, session, wire.Guarded{ID: id, Text: "hello"})
		return verdict.Outcome, err
	}
}

// interpose starts a session and takes over its socket. The program exits when end is called.
func (f fixture) interpose() (c client.Client, ours net.Listener, dial func() net.Conn, end func()) {
	dir := testkit.NewHome(f.t)
	c = client.New(dir.Dir)
	must(f.t, dir.Command("mkfifo", "end").Run())
	dir.Run("pty", "--root", dir.Dir, "run", "-d", "--id", session, "--", "sh", "-c", "echo ready; cat </dev/tty & read _ <end; exit 7")
	dir.Run("pty", "--root", dir.Dir, "peek", "--wait", "ready", session)
	socket := c.Root.Socket(session)
	must(f.t, os.Rename(socket, socket+"~"))
	ours, err := net.Listen("unix", socket)
	must(f.t, err)
	f.t.Cleanup(func() { _ = ours.Close() })
	dial = func() net.Conn {
		conn, err := net.Dial("unix", socket+"~")
		must(f.t, err)
		return conn
	}
	return c, ours, dial, func() { dir.Write("end", "\n") }
}

func (f fixture) recordConversations() {
	c, ours, dial, end := f.interpose()
	for _, talk := range conversations {
		var asked, answered bytes.Buffer
		holder, done := dial(), make(chan struct{})
		go func() {
			defer close(done)
			conn, _ := ours.Accept()
			go func() { _, _ = io.Copy(io.MultiWriter(&answered, conn), holder) }()
			_, _ = io.Copy(io.MultiWriter(&asked, holder), conn)
		}()
		if talk.name == "watch" {
			end()
		}
		_, err := talk.hold(f.t.Context(), c)
		must(f.t, err)
		<-done
		f.Write("holder/"+talk.name+".asked", asked.String())
		f.Write("holder/"+talk.name+".answered", answered.String())
	}
}

func (f fixture) recorded(name string) []byte {
	data, err := os.ReadFile(filepath.Join(f.Dir, "holder", name))
	must(f.t, err)
	return data
}

// types reads as many frames as the recording has, and lists their types.
func types(recording []byte, from io.Reader) (list []wire.Type) {
	for limit, frames := wire.NewReader(bytes.NewReader(recording)), wire.NewReader(from); ; {
		if _, err := limit.Next(); err != nil {
			return list
		}
		frame, err := frames.Next()
		if err != nil {
			return list
		}
		list = append(list, frame.Type)
	}
}

func sameTypes(t *testing.T, name string, recording []byte, from io.Reader) {
	if got, want := types(recording, from), types(recording, bytes.NewReader(recording)); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%s: frames of the types %v, want %v", name, got, want)
	}
}

func TestTodaysClientSpeaksToEachReleasesHolder(t *testing.T) {
	eachRelease(t, func(f fixture) {
		c, ours, _, _ := f.interpose()
		for _, talk := range conversations {
			asked, answered := f.recorded(talk.name+".asked"), f.recorded(talk.name+".answered")
			go func() {
				if conn, err := ours.Accept(); err == nil {
					defer conn.Close()
					sameTypes(f.t, talk.name, asked, conn)
					_, _ = conn.Write(answered)
				}
			}()
			ctx, cancel := context.WithTimeout(f.t.Context(), testkit.Patience)
			if got, err := talk.hold(ctx, c); err != nil || fmt.Sprint(got) != talk.want {
				f.t.Errorf("%s: %q, %v; want %q", talk.name, got, err, talk.want)
			}
			cancel()
		}
	})
}

// A DING companion outlives an upgrade, and then meets the holders that are launched after it.
func TestTodaysHolderAnswersEachReleasesClient(t *testing.T) {
	eachRelease(t, func(f fixture) {
		_, _, dial, end := f.interpose()
		for _, talk := range conversations {
			conn := dial()
			_, err := conn.Write(f.recorded(talk.name + ".asked"))
			must(f.t, err)
			if talk.name == "watch" {
				end()
			}
			sameTypes(f.t, talk.name, f.recorded(talk.name+".answered"), conn)
			_ = conn.Close()
		}
	})
}
