package inbox

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// OfMessage is the item for what an agent has written to the operator.
func OfMessage(from *spec.Agent, m bus.Message) messages.Item {
	item := messages.Item{
		ID: messages.ItemID(m.Name.ID()), Kind: messages.MessageItem, Agent: from.ID, Address: from.Address, Host: from.Host,
		Since: m.Name.Sent().Time().UTC(), Subject: m.Subject, Detail: m.Body, Message: messages.MailName(m.Name),
	}
	for _, task := range from.Tasks {
		if task.Name == spec.MainTask {
			item.Task = task.RuntimeID
		}
	}
	return item
}
