package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages/bus"
)

const askPoll = 100 * time.Millisecond

func (r *run) judge(ctx context.Context, j single.Judge) (passed bool, detail string) {
	switch {
	case j.Ask != nil:
		return r.ask(ctx, *j.Ask, j.Timeout)
	case len(j.Checks) == 0:
		return r.execJudge(ctx, j)
	}
	var failed []string
	for _, c := range j.Checks {
		if !holds(ctx, c, inside(r.root, c.Path), j.Timeout) {
			failed = append(failed, describe(c))
		}
	}
	if len(failed) > 0 {
		return false, "FAILED: " + strings.Join(failed, "; ")
	}
	return true, fmt.Sprintf("%d check(s) passed", len(j.Checks))
}

func (r *run) execJudge(ctx context.Context, j single.Judge) (bool, string) {
	set := append([]string{spec.EnvBusRoot + "=" + r.busRoot, "SPEC_DIR=" + r.file.Dir}, r.exits...)
	if len(r.spec.Steps) > 0 {
		set = append(set, "RUNS_DIR="+r.runsDir(), "LOGS_DIR="+r.logsDir())
	}
	code, expired, err := r.shell(ctx, proc.Command{
		Argv: []string{"/bin/sh", "-c", j.Exec}, Env: environ.Overlay(r.base, nil, set), Dir: r.file.Dir,
	}, j.Timeout)
	switch {
	case expired:
		return false, fmt.Sprint("timed out after ", spec.FormatDuration(j.Timeout))
	case err != nil:
		return false, err.Error()
	}
	return code == 0, fmt.Sprint("exit ", code)
}

func describe(c single.Check) string {
	switch c.Kind {
	case single.Committed:
		return c.Path + " committed"
	case single.Field:
		want := c.Want.Text
		if c.Want.Kind == kdl.String {
			want = strconv.Quote(want)
		}
		return fmt.Sprintf("%s field %q is %s", c.Path, c.Text, want)
	}
	return fmt.Sprintf("%s %s %q", c.Path, c.Kind, c.Text)
}

func holds(ctx context.Context, c single.Check, path string, limit time.Duration) bool {
	if c.Kind == single.Committed {
		return committed(ctx, path, limit)
	}
	data, _ := os.ReadFile(path) // An unreadable file counts as empty.
	if c.Kind == single.Field {
		var fields map[string]json.RawMessage
		return json.Unmarshal(data, &fields) == nil && equals(fields[c.Text], c.Want)
	}
	return bytes.Contains(data, []byte(c.Text)) == (c.Kind == single.Has)
}

// equals compares a JSON value with a KDL one, type included.
func equals(got json.RawMessage, want kdl.Value) bool {
	switch want.Kind {
	case kdl.String:
		var text *string
		return json.Unmarshal(got, &text) == nil && text != nil && *text == want.Text
	case kdl.Bool:
		return string(got) == strconv.FormatBool(want.True())
	}
	number, _ := want.Int()
	return string(got) == strconv.FormatInt(number, 10)
}

func committed(ctx context.Context, path string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return worktree.Committed(ctx, path)
}

func (r *run) ask(ctx context.Context, q single.Ask, limit time.Duration) (bool, string) {
	agent, err := r.member(q.Agent)
	if err != nil {
		return false, err.Error()
	}
	requester, err := r.requester()
	if err != nil {
		return false, err.Error()
	}
	earlier, _ := requester.box.Names(bus.Inbox)
	question, err := r.send(requester.name, agent, "judge", q.Prompt)
	if err != nil {
		return false, err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for sleep.For(ctx, askPoll) {
		mail, _ := requester.box.List(bus.Inbox, bus.WithBody)
		for _, m := range mail {
			if agent.wrote(m) && m.Name.Sent() >= question.Sent() && !slices.Contains(earlier, m.Name) {
				return verdictIn(m.Body)
			}
		}
	}
	return false, fmt.Sprint("no reply within ", spec.FormatDuration(limit))
}

func verdictIn(reply string) (bool, string) {
	reply = strings.ToUpper(reply)
	switch pass, fail := strings.Index(reply, "PASS"), strings.Index(reply, "FAIL"); {
	case pass >= 0 && (fail < 0 || pass < fail):
		return true, "judge replied PASS"
	case fail >= 0:
		return false, "judge replied FAIL"
	}
	return false, "no verdict in the reply"
}
