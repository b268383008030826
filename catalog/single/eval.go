package single

import (
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

const defaultJudgeTimeout = 2 * time.Minute

func (p *parser) eval(n *kdl.Node, f *File) *Eval {
	e, timed := &Eval{}, false
	for c := range children(n) {
		switch c.Name {
		case "copy":
			e.Copy = p.text(c)
		case "run":
			step := p.step(c, f.Env)
			if slices.ContainsFunc(e.Steps, func(s Step) bool { return s.Label == step.Label }) {
				p.fail(c, "two steps are labelled '%s': rename one", step.Label)
			}
			e.Steps = append(e.Steps, step)
		case "message":
			e.Message = p.message(c)
		case "max-timeout":
			e.MaxTimeout, timed = p.duration(c), true
		case "judges":
			for j := range children(c) {
				e.Judges = append(e.Judges, p.judge(j))
			}
		case "agent", "team":
			e.Agents = append(e.Agents, p.members(c, "", f.Env)...)
		case "supervise":
			e.Supervise = p.flag(c)
		case "canonical-agents":
			if e.Canonical {
				p.fail(c, "`canonical-agents` may stand only once")
			}
			e.Canonical = p.flag(c)
		default:
			p.unknown(c, "copy, run, message, max-timeout, judges, agent, team, supervise or canonical-agents")
		}
	}
	p.require(n, timed, "max-timeout")
	return e
}

// checkTeam applies the rules that depend on agents declared after the eval block too.
func (p *parser) checkTeam(n *kdl.Node, f *File) {
	e, compact := f.Eval, len(f.Agents)+len(f.Eval.Agents) > 0
	switch {
	case e.Canonical && compact:
		p.fail(n, "`canonical-agents` cannot be used with `team` or `agent`")
	case (compact || e.Canonical) && e.Message == nil:
		p.fail(n, "an eval with agents needs a `message` to start them off")
	case !compact && e.Message == nil && len(e.Steps) == 0:
		p.fail(n, "`eval` needs a message, an agent or a run step")
	}
}

func (p *parser) message(n *kdl.Node) *Message {
	m := &Message{}
	texts := map[string]*string{"from": &m.From, "to": &m.To, "content": &m.Content}
	for c := range children(n) {
		if text := texts[c.Name]; text != nil {
			*text = p.text(c)
		} else {
			p.unknown(c, "from, to or content")
		}
	}
	p.require(n, m.From != "", "from")
	p.require(n, m.To != "", "to")
	p.require(n, m.Content != "", "content")
	return m
}

func (p *parser) step(n *kdl.Node, env spec.Pairs) Step {
	s := Step{Label: p.label(n), Env: p.ownEnv(n, env), Attempts: 1}
	if strings.ContainsAny(s.Label, "/\x00") {
		p.fail(n, "a step's label names its files, so it cannot hold a slash")
	}
	for c := range children(n) {
		switch c.Name {
		case "env":
		case "command":
			s.Command = p.text(c)
		case "workspace":
			s.Workspace = p.text(c)
		case "allow-nonzero":
			s.AllowNonzero = p.flag(c)
		case "unset":
			s.Unset = append(s.Unset, p.words(c, max(len(c.Entries), 1), `"NAME"…`)...)
		case "retry":
			s.Attempts, s.Interval = p.retry(c)
		case "require-exit":
			if p.integer(c) != 0 {
				p.fail(c, "only `require-exit 0` is supported: use allow-nonzero and a judge on $RUN_<label>_EXIT")
			}
		default:
			p.unknown(c, "command, allow-nonzero, workspace, env, unset, retry or require-exit")
		}
	}
	p.require(n, s.Command != "", "command")
	return s
}

func (p *parser) retry(n *kdl.Node) (attempts int, interval time.Duration) {
	spaced := false
	for c := range children(n) {
		switch c.Name {
		case "attempts":
			attempts = p.integer(c)
		case "interval":
			interval, spaced = p.duration(c), true
		default:
			p.unknown(c, "attempts or interval")
		}
	}
	p.require(n, attempts > 0, "attempts")
	p.require(n, spaced, "interval")
	return attempts, interval
}

func (p *parser) judge(n *kdl.Node) Judge {
	if n.Name != "judge" {
		p.unknown(n, "judge")
	}
	j, kinds := Judge{Name: p.label(n), Timeout: defaultJudgeTimeout}, 0
	for c := range children(n) {
		switch c.Name {
		case "timeout":
			j.Timeout = p.duration(c)
		case "signal":
			j.Signal = p.flag(c)
		case "exec":
			j.Exec, kinds = p.text(c), kinds+1
		case "ask":
			words := p.words(c, 2, `"agent" "prompt"`)
			j.Ask, kinds = &Ask{Agent: words[0], Prompt: words[1]}, kinds+1
		case "file", "json", "committed":
			j.Checks = append(j.Checks, p.fileCheck(c))
		default:
			p.unknown(c, "exec, file, json, committed, ask, timeout or signal")
		}
	}
	if kinds+min(len(j.Checks), 1) != 1 {
		p.fail(n, "a judge is of exactly one kind: an exec, an ask, or file, json and committed checks")
	}
	return j
}

func (p *parser) fileCheck(n *kdl.Node) Check {
	switch n.Name {
	case "committed":
		return Check{Kind: Committed, Path: p.text(n)}
	case "file":
		const form = `"path" has "text", or lacks "text"`
		words := p.words(n, 3, form)
		if kind := CheckKind(words[1]); kind != Has && kind != Lacks {
			p.fail(n, "write this as: file %s", form)
		}
		return Check{Kind: CheckKind(words[1]), Path: words[0], Text: words[2]}
	}
	const form = `"path" field "key" is VALUE, with a string, a boolean or a whole number`
	head, want := *n, kdl.Value{Kind: kdl.Null}
	if last := len(n.Entries) - 1; last >= 0 && !n.Entries[last].Prop {
		head.Entries, want = n.Entries[:last], n.Entries[last].Value
	}
	words := p.words(&head, 4, form)
	if _, whole := want.Int(); words[1] != "field" || words[3] != "is" || want.Kind == kdl.Null || want.Kind == kdl.Number && !whole {
		p.fail(n, "write this as: json %s", form)
	}
	return Check{Kind: Field, Path: words[0], Text: words[2], Want: want}
}
