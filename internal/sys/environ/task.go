package environ

import (
	"os"
	"slices"
	"strings"
)

// harnessSession marks the commands that a coding harness runs. A Claude Code
// that inherits these takes itself for a part of that session, and saves no
// conversation to resume.
const harnessSession = `AI_AGENT CLAUDECODE CLAUDE_PID CLAUDE_EFFORT CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_CHILD_NOTES_DIR
	CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SESSION_ATTENDED
	CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CODEX_SESSION_ID CODEX_THREAD_ID `

// launcherOnly is what says where a launcher sits, and is false for a task. A
// final * stands for any ending. Settings, such as TMUX_TMPDIR, are not here.
const launcherOnly = harnessSession +
	// The terminal. COLORTERM stays, since a task's own terminal has every colour.
	`TERM TERMCAP COLUMNS LINES COLORFGBG WINDOWID GPG_TTY TTY TERM_PROGRAM TERM_PROGRAM_VERSION TERM_SESSION_ID TERM_FEATURES
	LC_TERMINAL LC_TERMINAL_VERSION TERMINAL_EMULATOR VTE_VERSION XTERM_VERSION XTERM_SHELL XTERM_LOCALE
	KITTY_WINDOW_ID KITTY_PID KITTY_LISTEN_ON KITTY_PUBLIC_KEY KITTY_INSTALLATION_DIR KITTY_SHELL_INTEGRATION
	WEZTERM_PANE WEZTERM_UNIX_SOCKET WEZTERM_EXECUTABLE* ALACRITTY_* GHOSTTY_* ITERM_* KONSOLE_* GNOME_TERMINAL_*
	TERMINATOR_* TILIX_ID WT_SESSION WT_PROFILE_ID WARP_* ` +
	// A multiplexer or an editor around it.
	`TMUX TMUX_PANE STY WINDOW ZELLIJ ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME CMUX_* PTY_SESSION PTY_SESSION_GENERATION
	INSIDE_EMACS NVIM NVIM_LISTEN_ADDRESS VIM_TERMINAL VSCODE_INJECTION VSCODE_IPC_HOOK_CLI VSCODE_NONCE VSCODE_PID
	VSCODE_SHELL_INTEGRATION CLAUDE_CODE_SSE_PORT ` +
	// The login and its shell.
	`SSH_TTY SSH_CLIENT SSH_CONNECTION SHLVL OLDPWD _ PS1 PS2 PROMPT_COMMAND DIRENV_DIR DIRENV_FILE DIRENV_DIFF DIRENV_WATCHES ` +
	// The repository, as Git names it to a hook or an alias.
	`GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE GIT_OBJECT_DIRECTORY
	GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE
	GIT_NO_REPLACE_OBJECTS GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_REFLOG_ACTION GIT_AUTHOR_DATE GIT_COMMITTER_DATE`

// ForTask is what a task inherits from this process, which is about to launch
// it. root is the folder of its catalog's terminals.
func ForTask(root string) []string {
	patterns := strings.Fields(launcherOnly)
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			start, open := strings.CutSuffix(pattern, "*")
			return name == pattern || open && strings.HasPrefix(name, start)
		})
	})
	if link, ok := sshAgentForTask(root); ok {
		env = Overlay(env, nil, []string{sshAgentVar + "=" + link})
	}
	return env
}

// LeaveHarnessSession drops from this process the marks of the coding harness that ran it.
func LeaveHarnessSession() {
	for name := range strings.FieldsSeq(harnessSession) {
		_ = os.Unsetenv(name) // It cannot fail.
	}
}
