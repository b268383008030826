package main

import (
	"context"
	"os"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/ops"
)

// busFlags are taken by every command that works on mail or agent state.
type busFlags struct {
	Root string `help:"Another name for --catalog." placeholder:"PATH"`
	As   string `help:"Act as the agent with this address. Default: the ID in $ST_AGENT." placeholder:"ADDRESS"`
	hostFlag
}

func openRoot(g *globals, other string, host spec.Host) (*directory.Directory, error) {
	if _, err := g.catalog(other); err != nil {
		return nil, err
	}
	return directory.OpenRoot(g.Catalog+other, host)
}

func (f *busFlags) open(g *globals) (ops.Mail, error) {
	d, err := openRoot(g, f.Root, f.host())
	return ops.NewMail(d, ops.Ref{Name: f.As, ID: actingAgent()}), err
}

// actingAgent is the agent that runs this command, if one does.
func actingAgent() spec.AgentID { return spec.AgentID(os.Getenv(spec.EnvAgent)) }

// idFlag selects an agent by ID, in place of an address.
type idFlag struct {
	ID spec.AgentID `help:"Select the agent by its ID." placeholder:"ID"`
}

// subjectArg is the optional agent that a command is about.
type subjectArg struct {
	Agent string `arg:"" optional:"" help:"The agent's address. Default: the acting agent."`
	idFlag
}

func (s subjectArg) ref() ops.Ref { return ops.Ref{Name: s.Agent, ID: s.ID} }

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

func (a itemArgs) item() ops.Item {
	subject, word := a.split()
	return ops.Item{Agent: subject.ref(), Message: ops.MessageRef(word)}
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
