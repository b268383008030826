package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

// busFlags are taken by every command that works on mail or agent state.
type busFlags struct {
	Root string `help:"Another name for --catalog." placeholder:"PATH"`
	As   string `help:"Act as the agent with this address. Default: the ID in $ST_AGENT." placeholder:"ADDRESS"`
	hostFlag
}

// mailSession is a root's mail, seen by the acting agent.
type mailSession struct {
	mailroom.Room
	as string
}

func openRoot(g *globals, other string, host spec.Host) (*directory.Directory, error) {
	if _, err := g.catalog(other); err != nil {
		return nil, err
	}
	return directory.OpenRoot(g.Catalog+other, host)
}

func (f *busFlags) open(g *globals) (mailSession, error) {
	d, err := openRoot(g, f.Root, f.host())
	return mailSession{mailroom.Room{Directory: d}, f.As}, err
}

// actorName is the actor as it was given.
func (d mailSession) actorName() string { return cmp.Or(d.as, os.Getenv(spec.EnvAgent)) }

func (d mailSession) actor() (directory.Mailbox, error) {
	switch {
	case d.as != "":
		return d.Named(d.as, spec.ToActAs)
	case d.actorName() != "":
		return d.ByID(spec.AgentID(d.actorName()))
	}
	return directory.Mailbox{}, errors.New("no acting identity: pass --as or set $ST_AGENT")
}

// sender is the actor, who need not be declared.
func (d mailSession) sender() (directory.Mailbox, error) {
	m, err := d.actor()
	switch {
	case d.actorName() == "":
		return m, fmt.Errorf("%w; to write as the operator, use `st2 ask AGENT TEXT`", err)
	case errors.Is(err, spec.ErrNotFound):
		return directory.Mailbox{Address: d.actorName()}, nil
	}
	return m, err
}

// mailbox is the one that is named, else the actor's.
func (d mailSession) mailbox(address string, id spec.AgentID) (directory.Mailbox, error) {
	switch {
	case address != "" && id != "":
		return directory.Mailbox{}, usageError("the agent is named twice: give its address or its ID")
	case address != "":
		return d.ByAddress(address)
	case id != "":
		return d.ByID(id)
	}
	return d.actor()
}

// idFlag selects an agent by ID, in place of an address.
type idFlag struct {
	ID spec.AgentID `help:"Select the agent by its ID." placeholder:"ID"`
}

// subjectArg is the optional agent that a command is about.
type subjectArg struct {
	Agent string `arg:"" optional:"" help:"The agent's address. Default: the acting agent."`
	idFlag
}

func (s subjectArg) mailbox(g *globals, f *busFlags) (mailSession, directory.Mailbox, error) {
	d, err := f.open(g)
	if err != nil {
		return d, directory.Mailbox{}, err
	}
	m, err := d.mailbox(s.Agent, s.ID)
	return d, m, err
}

// declared is mailbox, for state that a flat box does not have.
func (s subjectArg) declared(g *globals, f *busFlags) (mailSession, directory.Mailbox, error) {
	d, m, err := s.mailbox(g, f)
	if err == nil {
		err = d.Declared(m)
	}
	if err == nil && s == (subjectArg{}) && d.as != "" { // A retired agent's address still signs mail, but reaches no state.
		m, err = d.ByAddress(d.as)
	}
	return d, m, err
}

// itemArgs is "[agent] <item>". Kong has no optional word before a required
// one, and a list would not let flags stand between the two.
type itemArgs struct {
	First  string `arg:"" name:"agent-or-name" help:"An agent's address, if a name follows. Else the name, for the acting agent."`
	Second string `arg:"" optional:"" name:"name" help:"The name, if an agent comes first."`
	idFlag
}

func (a itemArgs) split() (subjectArg, string) {
	if a.Second == "" {
		return subjectArg{idFlag: a.idFlag}, a.First
	}
	return subjectArg{a.First, a.idFlag}, a.Second
}

func (a itemArgs) file() (subjectArg, bus.Name, error) {
	subject, word := a.split()
	name, err := bus.ParseName(word)
	return subject, name, err
}

// prose is a flag's value taken byte for byte, even if it starts with a dash as
// a list in Markdown does.
type prose struct {
	text  string
	given bool
}

func (p *prose) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("expected a value")
	}
	*p = prose{fmt.Sprint(token.Value), true}
	return nil
}

func (p prose) or(otherwise string) string {
	if p.given {
		return p.text
	}
	return otherwise
}

// timeoutFlag bounds a wait.
type timeoutFlag struct {
	Timeout string `help:"Give up after this long, such as 30s or 5m. Default: never." placeholder:"DURATION"`
}

func (f timeoutFlag) context() (context.Context, context.CancelFunc, error) {
	if f.Timeout == "" {
		return context.Background(), func() {}, nil
	}
	d, err := spec.ParseDuration(f.Timeout)
	if err != nil {
		return nil, nil, usageError("--timeout: " + err.Error())
	}
	ctx, cancel := context.WithTimeout(context.Background(), d)
	return ctx, cancel, nil
}

// readStdinBody reads one byte past the limit, so that the bus refuses it.
func readStdinBody() ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(os.Stdin, bus.MaxBodyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	}
	return body, nil
}

// printBuffered saves a listing a system call for each row.
func printBuffered(rows func(out io.Writer)) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	rows(out)
	return out.Flush()
}

// labelled is one "label: value" line, left out when the value is empty.
type labelled struct{ label, value string }

func printLabelled(out io.Writer, width int, lines ...labelled) {
	for _, l := range lines {
		if l.value != "" {
			fmt.Fprintf(out, "%-*s%s\n", width, l.label+":", bus.OneLine(l.value))
		}
	}
}
