package hooks

import (
	"encoding/json"
	"fmt"
)

// SetVariable holds the verified set's folder in a driven harness.
const SetVariable = "ST_HOOK_SET"

// waitSeconds is the life of a hook that waits. Longer would overflow a
// JavaScript timer.
const waitSeconds = 20 * 86400

type (
	claudeSettings struct {
		Hooks map[string][]claudeMatcher `json:"hooks"`
	}
	claudeMatcher struct {
		Hooks []claudeHook `json:"hooks"`
	}
	claudeHook struct {
		Type        string `json:"type"`
		Command     string `json:"command"`
		AsyncRewake bool   `json:"asyncRewake,omitempty"`
		Timeout     int    `json:"timeout,omitempty"`
	}
)

// ClaudeRegistration is the settings that register the hooks.
func ClaudeRegistration() string { return claudeRegistration(waitSeconds) }

// RenderedClaudeRegistration is the very text that the first release merged into
// workspaces. Claude Code runs equal commands once, and the driver knows the entries by it.
func RenderedClaudeRegistration() string { return claudeRegistration(0) }

func claudeRegistration(requestSeconds int) string {
	hook := func(name Name, argument string) claudeHook {
		return claudeHook{Type: "command", Command: fmt.Sprintf(`[ -z "$%[1]s" ] || exec "$%[1]s/%s"%s`, SetVariable, name.File(), argument)}
	}
	events := map[string][]claudeHook{
		"SessionStart": {hook(ClaudeSessionStart, "")},
		"PreCompact":   {hook(ClaudePreCompact, "")},
		"StopFailure":  {hook(ClaudeStopFailure, "")},
	}
	for _, event := range []string{"UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest", "Notification", "Stop"} {
		events[event] = []claudeHook{hook(ClaudeObserve, " "+event)}
	}
	events["PermissionRequest"][0].Timeout = requestSeconds
	// Esc raises no event, so the hook is armed when a turn starts too.
	wake := hook(ClaudeWake, "")
	wake.AsyncRewake, wake.Timeout = true, waitSeconds
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "Stop", "StopFailure"} {
		events[event] = append(events[event], wake)
	}
	settings := claudeSettings{Hooks: map[string][]claudeMatcher{}}
	for event, list := range events {
		settings.Hooks[event] = []claudeMatcher{{Hooks: list}}
	}
	data, _ := json.Marshal(settings) // Strings and numbers cannot fail.
	return string(data)
}
