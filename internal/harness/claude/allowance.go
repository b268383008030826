package claude

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// literalCommand matches one st2 command of whose words a shell expands none.
var literalCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\Ast2 ([a-z-]+)(?: +(?:[\w./:=@,+%-]|'[^']*'|"[^"$` + "`" + `\\!]*"|\\')+)* *\z`)
})

const allowOutput = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}` + "\n"

// allowance answers PreToolUse for a bus command with several lines of text.
// In spite of an allow rule, Claude Code asks if one of them begins with #, as
// a Markdown heading does. The user's own ask and deny rules still hold.
func allowance(event Event, allowed []string) string {
	var input struct{ Command string }
	if event.Name != "PreToolUse" || event.Tool != "Bash" || json.Unmarshal(event.ToolInput, &input) != nil || !strings.Contains(input.Command, "\n") {
		return ""
	}
	if match := literalCommand().FindStringSubmatch(input.Command); match != nil && slices.Contains(allowed, match[1]) {
		return allowOutput
	}
	return ""
}
