package draft

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Reading says whether a program waits for the terminal's input.
type Reading int

// Where the system does not tell, it is MaybeReading.
const (
	MaybeReading Reading = iota
	IsReading
	NotReading
)

// Sight is a View with what costs more to find out. Many programs draw a cursor
// of their own and park the real one elsewhere, so it has the whole screen.
type Sight struct {
	View
	Screen  string
	Reading Reading
	// Programs names the processes in the foreground.
	Programs []string
	// Flushed means that input has been discarded since the Delivery began.
	Flushed bool
	// KeysWait means that a Delivery is holding keystrokes back.
	KeysWait bool
}

// keyDriven programs take each letter as a command, or as part of a file.
var keyDriven = []string{
	"vi", "vim", "nvim", "view", "vimdiff", "ex", "nvi", "vis", "ed", "editor", "nano", "pico", "emacs", "emacsclient",
	"mg", "joe", "jed", "micro", "hx", "kak", "mcedit",
	"less", "more", "most", "pager", "info", "top", "htop", "btop", "atop",
	"tig", "lazygit", "gitui", "k9s", "mc", "ranger", "nnn", "lf", "yazi", "ncdu", "fzf", "mutt", "neomutt", "dialog", "whiptail",
}

// pattern compiles at first use, which most holders never reach.
func pattern(text string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
	return func(s string) bool { return s != "" && compiled().MatchString(s) }
}

const choices = `[\[(]\s*y(es)?\s*[/|,]\s*n[^\])]*[\])]|\by(es)?/no?\b`

var (
	endsInChoices = pattern(`(?i)(` + choices + `)[\s?:>]*$`)
	question      = pattern(`(?i)` + choices + `|^\s*\? |\S ?\?($|\s[^$#%]*$)|\b(press|hit) (enter|return|any key)|\bto confirm\b|^((your|enter) )?(choice|choose|select(ion)?|answer|confirm) ?>`)
	// A prompt with no mark of its own, as in "[me] ", "(gdb) " and "In [1]: ".
	bracketed = pattern(`^(\[[^\[\]]+\]|\([^()]+\)|In \[\d+\]:) $`)
	// chat is the user's turn in a conversation, or an arrow or an emoji
	// after at most one word. Spinners are drawn in Braille.
	chat = pattern(`^(((?i)you|human|me|message|prompt|input|chat):|(\w+ ?)?([^\P{So}\x{2800}-\x{28ff}]\x{fe0f}?|[←-⇿])) $`)
	// menu is a list or a pair of buttons, of which Return would pick one.
	menu = pattern(`(?m)^[ │┃]*[❯›] \d\. .*\n[ │┃]*\d\. |^[ │┃]*1\. Yes.*\n[ │┃]*[❯›] 2\. |^\? .*\n(  .*\n)*❯ |< *Yes *> +< *No *>|Allow once .* Reject`)
	// viewer knows vi and less by their looks, behind ssh or tmux.
	viewer = pattern(`(?m)^~\n~$|^(:|\(END\)|-- INSERT --.*)\z`)
)

// drawsItself reports a program whose real cursor says little about its input.
func (v View) drawsItself() bool { return !v.Canonical && (v.FullScreen || v.CursorHidden) }

// danger says what a line and its Return would harm here, if anything is known to be.
func (s Sight) danger() string {
	for _, program := range s.Programs {
		if name, _, _ := strings.Cut(program, "."); slices.Contains(keyDriven, name) {
			return name + " is in the foreground"
		}
	}
	// A hidden cursor is parked anywhere, as after the hint "? for shortcuts".
	switch parked := s.drawsItself() && s.CursorHidden; {
	case s.Secret():
		return readsPassword
	case !parked && question(s.Left), parked && menu(s.Screen), endsInChoices(s.Left), blank(strings.Trim(s.Left, ">❯› ")) && endsInChoices(s.Above):
		return "the program is asking a question"
	case s.FullScreen && viewer(s.Screen):
		return "an editor or a pager is open"
	case s.FullScreen && s.CursorHidden && s.Screen == "":
		return "the program is starting"
	}
	return ""
}

const (
	readsPassword = "the program is reading a password"
	notReading    = "the program is not reading its input"
)

// unsafe says why a line may not be typed here, even with nothing half typed.
// known is a prompt that has taken a line before.
func (s Sight) unsafe(known string) string {
	if why := s.danger(); why != "" {
		return why
	}
	mark := strings.TrimRight(s.Left, " \u00a0")
	// A line editor's prompt can be anything, but one that ends in a colon wants a value.
	lineEditor := !s.Canonical && s.BracketedPaste && mark != s.Left && !strings.HasSuffix(mark, ":")
	switch {
	case s.Unread, s.Canonical && s.Reading == NotReading:
		// A line that waited in the kernel would answer whatever is asked next.
		return notReading
	case secondPrompt(mark) && !s.drawsItself():
		return "the program waits for the rest of a statement"
	case s.blankRow(), isPrompt(s.Left), chat(s.Left), s.Left == known, lineEditor, s.drawsItself():
		return ""
	}
	return "the cursor is neither on a blank row nor at a prompt"
}

// Secret reports a password prompt: whole lines are read with echo off. Scripts
// that just want a quiet screen do the same, and differ in asking no question.
func (v View) Secret() bool {
	if !v.Canonical || v.Echo {
		return false
	}
	row := v.Left + v.Right
	return !blank(row) && !endsLikePrompt(row) || asks(row) || blank(row) && asks(v.Above)
}

func asks(row string) bool {
	row = strings.ToLower(strings.TrimSpace(row))
	return strings.HasSuffix(row, ":") || strings.HasSuffix(row, "?") ||
		strings.Contains(row, "password") || strings.Contains(row, "passphrase")
}

// blankRow ignores the kernel's echo of Ctrl-C.
func (v View) blankRow() bool { return blank(v.Left) || v.Canonical && strings.HasSuffix(v.Left, "^C") }

// blank ignores the sides of a box.
func blank(text string) bool { return strings.Trim(text, " \u00a0│┃║▌") == "" }

// BareRow judges a row with no knowledge of the keys: it is blank, or a prompt
// that asks nothing and continues nothing. It serves where a holder has no guard.
func BareRow(row string) bool {
	return blank(row) || endsLikePrompt(row) && !question(row) && !secondPrompt(row)
}

func endsLikePrompt(text string) bool {
	mark := strings.TrimRight(text, " \u00a0")
	return strings.TrimRight(mark, "$#%>❯›»λ➜") != mark
}

func isPrompt(text string) bool { return endsLikePrompt(text) || bracketed(text) && !question(text) }

// secondPrompt reports a prompt that only ever asks for the rest of a statement.
// zsh's names the open constructs, innermost last.
func secondPrompt(prompt string) bool {
	switch prompt = strings.TrimSpace(prompt); prompt {
	case "...", "...>", "...:", "∙":
		return true
	}
	switch prompt[strings.LastIndexByte(prompt, ' ')+1:] {
	case "for>", "while>", "until>", "if>", "then>", "else>", "elif>", "elif-then>", "case>", "function>", "cursh>", "subsh>",
		"pipe>", "cmdand>", "cmdor>", "cmdsubst>", "heredoc>", "heredocd>", "quote>", "dquote>", "bquote>", "array>":
		return true
	}
	return false
}

// continues reports whether prompt is the second one of the shell or interpreter
// whose first is in view.
func continues(first View, prompt string) bool {
	switch prompt = strings.TrimSpace(prompt); prompt {
	case ">", ">>", "->", "|":
		return isPrompt(first.Left) || first.BracketedPaste && !blank(first.Left)
	}
	// psql turns the = of its prompt into a sign of what is open.
	sql := func(p string) bool { return strings.HasSuffix(p, "=#") || strings.HasSuffix(p, "=>") }
	name, _, _ := strings.Cut(first.Left, "=")
	return secondPrompt(prompt) || sql(strings.TrimSpace(first.Left)) && strings.HasPrefix(prompt, name) && !strings.Contains(prompt, "=")
}
