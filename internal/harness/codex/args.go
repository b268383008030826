package codex

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// commandLine is a declared command line, sorted by who needs each part.
type commandLine struct {
	// program runs Codex, through any wrapper.
	program []string
	// fresh is for a terminal client that starts a thread, and resumed for one
	// that resumes it. That one refuses permissions, which the thread has kept.
	fresh, resumed, permissions []string
	// server repeats the settings, since the server is what runs the turns.
	server []string
	// folder is where the thread works.
	folder  string
	profile string
}

func parseCommandLine(argv []string) commandLine {
	after := 1 + max(0, slices.IndexFunc(argv, func(arg string) bool { return filepath.Base(arg) == "codex" }))
	c := commandLine{program: argv[:after:after], folder: "."}
	var writable []string
	for args := argv[after:]; len(args) > 0; {
		flag, value, words := nextOption(args)
		args = args[len(words):]
		switch flag {
		case "--add-dir": // The client refuses it with --remote.
			path, _ := filepath.Abs(value)
			writable = append(writable, quote(path))
			c.permissions = append(c.permissions, words...)
			continue
		case "-c", "--config", "--enable", "--disable":
			c.server = append(c.server, words...)
		case "-s", "--sandbox":
			c.server = append(c.server, "-c", "sandbox_mode="+quote(value))
		case "-C", "--cd":
			c.folder = value
		case "-p", "--profile":
			c.profile = value
		}
		c.fresh = append(c.fresh, words...)
		if setsPermissions(flag, value) {
			c.permissions = append(c.permissions, words...)
		} else {
			c.resumed = append(c.resumed, words...)
		}
	}
	if writable != nil {
		c.server = append(c.server, "-c", "sandbox_workspace_write.writable_roots=["+strings.Join(writable, ",")+"]")
	}
	c.folder, _ = filepath.Abs(c.folder)
	return c
}

// nextOption takes one option, in any of its spellings, or one other word.
func nextOption(args []string) (flag, value string, words []string) {
	if args[0] == "--" {
		return "", "", args
	}
	for _, flag := range []string{
		"-c", "--config", "--enable", "--disable", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval", "-s", "--sandbox", "-p", "--profile",
	} {
		rest, ok := strings.CutPrefix(args[0], flag)
		switch {
		case ok && rest == "" && len(args) > 1:
			return flag, args[1], args[:2]
		case ok && (len(flag) == 2 || strings.HasPrefix(rest, "=")):
			return flag, strings.TrimPrefix(rest, "="), args[:1]
		}
	}
	return args[0], "", args[:1]
}

func setsPermissions(flag, value string) bool {
	switch flag {
	case "-a", "--ask-for-approval", "-s", "--sandbox", "--approve-for-me", "--full-auto",
		"--dangerously-bypass-approvals-and-sandbox", "--yolo":
		return true
	case "-c", "--config":
		return slices.ContainsFunc([]string{"approval", "sandbox_", "permissions", "default_permissions"},
			func(key string) bool { return strings.HasPrefix(strings.TrimSpace(value), key) })
	}
	return false
}

// quote writes a TOML string. Every escape that JSON's encoder uses is TOML's too.
func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
