package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/st2/st2/messages/bus"
)

type contextCmd struct {
	busFlags
	Write  contextWriteCmd  `cmd:"" help:"Replace the working state."`
	Append contextAppendCmd `cmd:"" help:"Log a decision and its reason."`
	Read   contextReadCmd   `cmd:"" help:"Print the working state or the decisions."`
}

func (contextCmd) Help() string { return "Example: st2 context read --full" }

type contextWriteCmd struct {
	subjectArg
	Message prose `short:"m" help:"The working state. Default: standard input." placeholder:"TEXT"`
}

func (contextWriteCmd) Help() string {
	return "The version before it is kept, for `context read --previous`.\n\nExample: st2 context write < notes.md"
}

func (c *contextWriteCmd) Run(g *globals, parent *contextCmd) error {
	_, m, err := c.declared(g, &parent.busFlags)
	if err != nil {
		return err
	}
	text := []byte(c.Message.text)
	if !c.Message.given {
		text, err = readStdinBody()
	}
	if err == nil {
		err = m.Box.WriteContext(text)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "context: wrote now.md (%d bytes)\n", len(text))
	}
	return err
}

type contextAppendCmd struct {
	subjectArg
	Decision string `required:"" help:"What was decided, in one line." placeholder:"TEXT"`
	Why      string `required:"" help:"The reason, in one line." placeholder:"TEXT"`
}

func (contextAppendCmd) Help() string {
	return "Example: st2 context append --decision 'Use SQLite' --why 'there is one writer'"
}

func (c *contextAppendCmd) Run(g *globals, parent *contextCmd) error {
	_, m, err := c.declared(g, &parent.busFlags)
	if err != nil {
		return err
	}
	name, err := m.Box.AppendDecision(c.Decision, c.Why)
	if err == nil {
		fmt.Println(name)
	}
	return err
}

type contextReadCmd struct {
	subjectArg
	Decisions   bool    `xor:"part" help:"Print only the decisions."`
	Full        bool    `xor:"part" help:"Print the working state, then the decisions."`
	Previous    bool    `xor:"part" help:"Print the working state that the last write replaced."`
	FreshWithin *uint32 `xor:"part" help:"Print nothing unless the state is younger than this." placeholder:"SECONDS"`
}

func (contextReadCmd) Help() string { return "Example: st2 context read reviewer --full" }

func (c *contextReadCmd) Run(g *globals, parent *contextCmd) error {
	_, m, err := c.declared(g, &parent.busFlags)
	if err != nil {
		return err
	}
	text, err := c.read(m.Box)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

func (c *contextReadCmd) read(box bus.Box) ([]byte, error) {
	switch {
	case c.Decisions:
		return box.Decisions()
	case c.Previous:
		return box.PreviousContext()
	}
	text, written, err := box.Context()
	if err != nil || c.FreshWithin != nil && time.Since(written) >= time.Duration(*c.FreshWithin)*time.Second {
		return nil, err
	}
	if !c.Full {
		return text, nil
	}
	log, err := box.Decisions()
	if len(log) == 0 {
		return text, err
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return append(append(text, "# decisions/\n"...), log...), nil
}
