package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/remote"
	"github.com/st2/st2/ptyd/store"
)

// globals are the flags that every command takes.
type globals struct {
	Root string `help:"The folder of sessions. Default: $PTY_ROOT, else ~/.local/state/pty." placeholder:"PATH"`
}

// export makes --root hold for the programs that we start, too.
func (g *globals) export() error {
	if g.Root == "" {
		return nil
	}
	root, err := filepath.Abs(g.Root)
	if err != nil {
		return err
	}
	return os.Setenv("PTY_ROOT", root)
}

func (*globals) client() client.Client { return client.Client{Root: store.AmbientRoot()} }

// refArg is embedded by the commands that act on one session.
type refArg struct {
	Ref string `arg:"" help:"A session's id or display name."`
}

// remoteFlag is embedded by the commands that can act on another machine.
type remoteFlag struct {
	Remote remote.Peer `help:"Act on another machine: ssh://HOST, or a peer of $PTY_FABRIC_BIN." placeholder:"PEER"`
}

func (f remoteFlag) dial(ctx context.Context, g *globals, ref string) (*client.Conn, error) {
	if f.Remote != "" {
		return f.Remote.Route(ctx, ref)
	}
	return g.client().DialRef(ctx, ref)
}

// seconds is a flag's value. It may have a fraction.
type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// limit treats 0 as no limit.
func (s seconds) limit() (context.Context, context.CancelFunc) {
	if s <= 0 {
		return context.WithCancel(context.Background())
	}
	return context.WithTimeout(context.Background(), s.duration())
}

// enclosingSession is the session that this command runs in, if any.
func enclosingSession() store.ID { return os.Getenv("PTY_SESSION") }

// pairs reads K=V words. The last of a key wins.
func pairs(what string, words []string) (map[string]string, error) {
	found := map[string]string{}
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("cannot read the %s %q: write key=value", what, word)
		}
		found[key] = value
	}
	return found, nil
}

// printJSON writes v as one line.
func printJSON[T any](v T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	return out.Encode(v)
}

// printable keeps stored text from acting on the terminal that it is listed on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// ask reads one line and no more, since the rest is for the session, and returns
// it in lower case. Input that has ended is no answer, and means no.
func ask(question string) string {
	fmt.Print(question, " [Y/n] ")
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		n, _ := os.Stdin.Read(b)
		if n == 0 && len(line) == 0 {
			fmt.Println()
			return "n"
		}
		if n == 0 || b[0] == '\n' || b[0] == '\r' {
			return strings.ToLower(strings.TrimSpace(string(line)))
		}
	}
}

type versionCmd struct{}

func (*versionCmd) Help() string { return "Example: pty version" }

func (*versionCmd) Run() error {
	fmt.Println(version.Current().Short())
	return nil
}
