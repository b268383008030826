// Package claude drives Claude Code. Its hooks report the state. Mail goes in
// through a waiting asyncRewake hook, or through a channel where one is asked for.
package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages/bus"
)

type driver struct {
	*harness.Session
	start harness.Start
	// turnBegun wakes Watch.
	turnBegun chan struct{}

	mu sync.Mutex
	// pid and transcript are what the hooks last said.
	pid        int
	transcript string
	measured   mark
	// counted is how far each transcript has been counted.
	counted map[string]int64
	started bool
	// promptDue is set from the start until the launch's prompt is submitted.
	promptDue bool
	// turnSince is zero while idle, and askSince while nothing is asked.
	turnSince, askSince, lastHook time.Time
	tasks                         []task
	// waker is the wake hook that waits, and channel the MCP server's link.
	waker, channel *harness.Link
	// armed is set once a wake hook has come.
	armed bool
	sent  sentNotice
	// requests are the PermissionRequest hooks that wait, oldest first.
	requests []*request
}

// New returns the driver.
func New(s *harness.Session) harness.Driver {
	return &driver{Session: s, turnBegun: make(chan struct{}, 1)}
}

func (d *driver) Launch(_ context.Context, start harness.Start) (harness.Command, error) {
	d.start = start
	var flags []string
	if start.Resume != "" {
		// A resumed conversation would keep the system prompt that it began with.
		flags = append(flags, "--resume="+start.Resume, "--system-prompt-snapshot=off")
	}
	own, err := d.register(start)
	if err != nil {
		return harness.Command{}, err
	}
	flags = append(flags, own...)
	files, err := d.files(&start)
	if err != nil {
		return harness.Command{}, err
	}
	for _, f := range files {
		path, err := d.WriteFile(f.name, f.text)
		if err != nil {
			return harness.Command{}, err
		}
		flags = append(flags, f.flag+"="+path)
	}
	if d.Deliver == spec.MCP && !slices.Contains(start.Argv, spec.DevChannelsFlag) {
		flags = append(flags, spec.DevChannelsFlag)
	}
	argv := start.With(spec.Claude, flags...)
	if start.Prompt != "" {
		argv = append(argv, "--", start.Prompt) // Several flags would take it as one more value.
	}
	// The agent view would move the conversation to a daemon that st2 neither hears nor stops.
	return harness.Command{Argv: argv, Env: []string{"CLAUDE_CODE_DISABLE_AGENT_VIEW=1"}}, nil
}

const localSettings = ".claude/settings.local.json"

// register returns the flags that carry the hooks and the allowance.
func (d *driver) register(start harness.Start) (flags []string, err error) {
	registration := hooks.ClaudeRegistration()
	d.Tidy(harness.Leftover{File: localSettings, Text: hooks.RenderedClaudeRegistration(), Marks: []string{hooks.SetVariable + "/claude-"}},
		d.RenderedAllowance(localSettings, `{"permissions": {"allow": [%s]}}`, `"Bash(st2 %s:*)"`))
	if d.Allowed != nil {
		flags = append(flags, "--allowedTools="+strings.Join(harness.Each("Bash(st2 %s:*)", d.Allowed), ","))
	}
	if !start.Has("--settings") {
		path, err := d.WriteFile("settings.json", registration)
		return append(flags, "--settings="+path), err
	}
	// Only one --settings counts, and a copy of the user's would change what its paths mean.
	if _, err = d.WriteFile("plugin/.claude-plugin/plugin.json", `{"name": "st2"}`); err == nil {
		_, err = d.WriteFile("plugin/hooks/hooks.json", registration)
	}
	return append(flags, "--plugin-dir="+filepath.Join(d.Dir, "plugin")), err
}

// file is something that Claude Code is handed by name.
type file struct{ flag, name, text string }

const (
	appendText = "--append-system-prompt"
	appendFile = "--append-system-prompt-file"
)

func (d *driver) files(start *harness.Start) ([]file, error) {
	var files []file
	// A hook's output is cut at 10,000 characters; the system prompt is not.
	if saved := start.Restored.Context; saved != "" {
		declared, err := takeSystemPrompt(start)
		if err != nil {
			return nil, err
		}
		files = append(files, file{appendFile, "system-prompt.md",
			declared + "Your working state, as you had saved it when this process started:\n\n" + saved + "\n"})
	}
	if d.Deliver == spec.MCP || slices.Contains(start.Argv, spec.DevChannelsFlag) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		program, _ := json.Marshal(self)
		files = append(files, file{"--mcp-config", "mcp.json",
			fmt.Sprintf(`{"mcpServers":{"st2":{"command":%s,"args":["hook",%q]}}}`, program, hooks.ClaudeMCP)})
	}
	return files, nil
}

// takeSystemPrompt moves a declared addition to the system prompt out of the
// command line, since Claude Code accepts only one.
func takeSystemPrompt(start *harness.Start) (string, error) {
	var text string
	var rest []string
	for i := 0; i < len(start.Argv); i++ {
		flag, value, joined := strings.Cut(start.Argv[i], "=")
		if flag != appendText && flag != appendFile || !joined && i+1 == len(start.Argv) {
			rest = append(rest, start.Argv[i])
			continue
		}
		if !joined {
			i++
			value = start.Argv[i]
		}
		if flag == appendFile {
			data, err := os.ReadFile(value)
			if err != nil {
				return "", fmt.Errorf("cannot read the %s: %w", appendFile, err)
			}
			value = string(data)
		}
		text = value + "\n\n"
	}
	start.Argv = rest
	return text, nil
}

// remember keeps the conversation, unless the declaration picks its own.
func (d *driver) remember(id string) {
	if !d.start.Has("--resume", "-r", "--continue", "-c", "--session-id", "--from-pr") {
		d.Remember(id)
	}
}

// sentNotice is the notice that awaits its receipt.
type sentNotice struct {
	name      bus.Name
	at        time.Time
	byChannel bool
	// submitted is set once UserPromptSubmit has shown it. It lies in the transcript beyond from.
	submitted bool
	from      mark
}
