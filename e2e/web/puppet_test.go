package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// TestMain is also the driver of the agents that ask for things: `puppet NAME`.
func TestMain(m *testing.M) {
	proc.Main()
	if len(os.Args) == 3 && os.Args[1] == "puppet" {
		fmt.Println(runPuppet(os.Args[2]))
		return
	}
	code := m.Run()
	closeBrowser()
	os.Exit(code)
}

// cue is what a test has a puppet's harness do. With no Ask, it works.
type cue struct {
	Ask          bus.Ask
	Tool, Detail string
	Used         int
}

// puppet takes cues from the FIFO NAME.cues, shows NAME.screen, and writes what it is told to NAME.heard.
type puppet struct {
	*harness.Session
	stem string
}

func runPuppet(stem string) error {
	id := os.Getenv(spec.EnvAgent)
	_, err := harness.Run(harness.Config{
		Scope: scope.NewScope(os.Getenv(spec.EnvCatalog), host), Agent: spec.AgentID(id), Task: spec.RuntimeID(id), Harness: spec.Codex,
		Argv: []string{"puppet"},
	}, func(s *harness.Session) harness.Driver { return puppet{s, stem} })
	return err
}

func (p puppet) Launch(context.Context, harness.Start) (harness.Command, error) {
	return harness.Command{Argv: []string{"sh", "-c", `cat "$0.screen"; exec cat`, p.stem}}, nil
}

func (p puppet) Watch(ctx context.Context) error {
	cues, err := os.OpenFile(p.stem+".cues", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = cues.Close() })
	p.Idle()
	for in := json.NewDecoder(cues); ; {
		var c cue
		if in.Decode(&c) != nil {
			return nil
		}
		if c.Used > 0 {
			p.Uses(bus.Usage{Used: c.Used, Window: 200_000})
		}
		if c.Ask == "" {
			p.Working()
			continue
		}
		p.OpenRequest(harness.Request{Key: requests.Key(c.Tool), Ask: c.Ask, Tool: c.Tool, Detail: c.Detail, Answer: func(_ context.Context, a messages.Answer) error {
			return p.hear("%s %s: %s", a.Decision, c.Detail, a.Text)
		}})
		p.Asking(c.Ask)
	}
}

func (p puppet) hear(format string, args ...any) error {
	heard, err := os.OpenFile(p.stem+".heard", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer heard.Close()
	_, err = fmt.Fprintf(heard, format+"\n", args...)
	return err
}

func (p puppet) Interrupt(context.Context) error {
	p.Idle()
	return p.hear("interrupt")
}

func (puppet) Hears() bool                                           { return true }
func (puppet) Send(context.Context, delivery.Notice) (string, error) { return "shown", nil }
func (puppet) Find(context.Context, delivery.Notice) (string, error) { return "", nil }
