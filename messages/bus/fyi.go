package bus

import "slices"

// FYI is the tag of a message that wakes nobody.
const FYI = "fyi"

// Wakes reports whether the message is worth a turn of its own.
func (m Message) Wakes() bool { return !slices.Contains(m.Tags, FYI) }
