// Package claude drives Claude Code. Its hooks report the state. Mail goes in
// through a waiting asyncRewake hook, or through a channel where one is asked for.
package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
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
	started    bool
	// turnSince is zero while idle, and askSince while nothing is asked.
	turnSince, askSince, lastHook time.Time
	tasks                         []task
	// waker is the wake hook that waits, and channel the MCP server's link.
	waker, channel *harness.Link
	sent           sentNotice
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
	return harness.Command{Argv: argv}, nil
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
	// Only a claude block has the registration rendered for it.
	if settings, _ := os.ReadFile(hooks.ClaudeSettingsFile); !strings.Contains(string(settings), hooks.ClaudeWake.File()) {
		if start.Has("--settings") {
			return nil, fmt.Errorf("cannot register st2's hooks beside --settings: move those settings to %s", hooks.ClaudeSettingsFile)
		}
		files = append(files, file{"--settings", "settings.json", hooks.ClaudeRegistration()})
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
}
