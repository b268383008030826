package human

import (
	"regexp"
	"strings"
	"sync"
)

// opaqueID matches a UUID and the name of a task after it. In a path or after
// --id it must stay, so that is matched too, and the whole then names nothing.
var opaqueID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:/|--id )?\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:\.[\w-]+)*`)
})

// ReplaceUUIDs rewrites text, with what name makes of each agent's or task's UUID. Other IDs can be read as they are.
func ReplaceUUIDs(text string, name func(id string) string) string {
	if strings.Count(text, "-") < 4 { // Most text has none, and then no pattern is compiled.
		return text
	}
	return opaqueID().ReplaceAllStringFunc(text, name)
}
