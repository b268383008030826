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
	Draft Draft `json:"draft,omitempty"`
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

// Draft says whether someone may be in the middle of typing.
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
	// ID is remembered once the line is typed. An empty one is not.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Paste marks the text as a paste even if the program has not asked for that.
	Paste bool `json:"paste,omitempty"`
}

// Outcome is what became of a guarded send.
type Outcome string

// Only Sent typed anything.
const (
	Sent Outcome = "sent"
	// Repeat means that this ID was typed earlier.
	Repeat Outcome = "repeat"
	// Held means that the terminal is not clean.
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
