package wire

// Stats is the reply to Status.
type Stats struct {
	Name          string        `json:"name"`
	CreatedAt     string        `json:"createdAt"`
	UptimeSeconds int64         `json:"uptimeSeconds"`
	Daemon        DaemonStats   `json:"daemon"`
	Process       ProcessStats  `json:"process"`
	Terminal      TerminalStats `json:"terminal"`
	Clients       ClientStats   `json:"clients"`
	Modes         ModeStats     `json:"modes"`

	Generation    string `json:"generation,omitempty"`
	HolderVersion string `json:"holderVersion,omitempty"`
	Protocol      int    `json:"protocol,omitempty"`
	// LastOutputAt is nil until the program has printed something.
	LastOutputAt *string `json:"lastOutputAt"`
	// Draft is empty from a holder that has no draft guard.
	Draft       Draft  `json:"draft,omitempty"`
	DraftReason string `json:"draftReason,omitempty"`
	// Line is set while the program reads whole lines.
	Line *LineStats `json:"line,omitempty"`
}

// LineStats measures, in bytes, the line that the kernel gathers. It drops what is past the limit.
type LineStats struct {
	Used  int `json:"used"`
	Limit int `json:"limit"`
}

// DaemonStats describes the holder.
type DaemonStats struct {
	PID       int        `json:"pid"`
	Resources *Resources `json:"resources"`
}

// ProcessStats describes the program.
type ProcessStats struct {
	Alive     bool       `json:"alive"`
	ExitCode  *int       `json:"exitCode"`
	PID       *int       `json:"pid"`
	Resources *Resources `json:"resources"`
}

// Resources is one process's use. CPUPercent is an average over its life.
type Resources struct {
	RSSKB      int64   `json:"rssKb"`
	CPUPercent float64 `json:"cpuPercent"`
}

// TerminalStats describes the screen. The cursor counts from 0.
type TerminalStats struct {
	Cols               int `json:"cols"`
	Rows               int `json:"rows"`
	CursorX            int `json:"cursorX"`
	CursorY            int `json:"cursorY"`
	ScrollbackUsed     int `json:"scrollbackUsed"`
	ScrollbackCapacity int `json:"scrollbackCapacity"`
}

// ClientStats counts viewers. Watches, senders and requests are not viewers.
type ClientStats struct {
	Total    int `json:"total"`
	Attached int `json:"attached"`
	ReadOnly int `json:"readOnly"`
}

// ModeStats gives the terminal modes that the program has set.
type ModeStats struct {
	SGRMouse           bool  `json:"sgrMouse"`
	CursorHidden       bool  `json:"cursorHidden"`
	KittyKeyboard      bool  `json:"kittyKeyboard"`
	KittyKeyboardFlags []int `json:"kittyKeyboardFlags"`
	BracketedPaste     bool  `json:"bracketedPaste"`
	AlternateScreen    bool  `json:"alternateScreen"`
}

// Draft says whether a line can be typed without harm.
type Draft string

// Only DraftClean admits a guarded send.
const (
	DraftClean   Draft = "clean"
	DraftPresent Draft = "draft"
	DraftUnknown Draft = "unknown"
)

// MaxGuardedText keeps a guarded line within what a terminal's line editor holds.
const MaxGuardedText = 4000

// Guarded asks for one line to be typed and submitted, unless there is a draft.
type Guarded struct {
	// ID is remembered once the line is read. An empty one is not.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Paste marks the text as a paste even if the program has not asked for that.
	Paste bool `json:"paste,omitempty"`
}

// Outcome is what became of a guarded send.
type Outcome string

// Only Sent and Repeat mean that the program has the line.
const (
	Sent Outcome = "sent"
	// Unread means that the line is typed and waits for the program. Asking again tells its fate.
	Unread Outcome = "unread"
	// Repeat means that this ID was read earlier.
	Repeat Outcome = "repeat"
	// Held means that the terminal is not clean, or that the line was discarded unread.
	Held Outcome = "held"
	// Refused means that the request itself is at fault.
	Refused Outcome = "refused"
)

// Verdict is the reply to GuardedSend, AwaitClean and ClearDraft.
type Verdict struct {
	Outcome Outcome `json:"outcome,omitempty"`
	Draft   Draft   `json:"draft"`
	// Reason explains Held and Refused to a person.
	Reason string `json:"reason,omitempty"`
}
