package delivery

import (
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// untilLastWaking leaves what wakes nobody to be announced ahead of the next mail that does.
func untilLastWaking(box bus.Box, waiting []messages.MailName) []messages.MailName {
	for n := len(waiting); n > 0; n-- {
		if m, err := box.Read(bus.Inbox, bus.Name(waiting[n-1]), bus.HeaderOnly); err != nil || m.Wakes() {
			return waiting[:n]
		}
	}
	return nil
}
