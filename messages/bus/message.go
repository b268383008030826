package bus

import (
	"strings"
	"unicode"

	"github.com/st2/st2/catalog/spec"
)

// Operator is the name under which a person writes. A person is no agent and
// has no mailbox: what an agent writes to them stays in that agent's history.
const Operator = "operator"

// FromHost is the name under which a host's st2 itself writes.
func FromHost(host spec.Host) string { return "st2." + string(host) }

// Message is one message file.
type Message struct {
	Name Name
	// From is the sender's bus address at the time, or any name at all.
	From string
	// FromID is set when the sender is a declared agent.
	FromID spec.AgentID
	// FromOperator tells a person from an agent that is called "operator".
	FromOperator   bool
	Subject        string
	InReplyTo      Name
	Tags           []string
	Priority       string
	IdempotencyKey string
	Event          Event
	Body           string
}

func (m Message) fields() []field {
	kind := ""
	if m.FromOperator {
		kind = Operator
	}
	return []field{
		{"from", m.From}, {"from-id", string(m.FromID)}, {"from-kind", kind}, {"subject", m.Subject},
		{"in-reply-to", string(m.InReplyTo)}, {"tags", joinTags(m.Tags)}, {"priority", m.Priority},
		{"idempotency-key", m.IdempotencyKey}, {"stream", string(m.Event.Stream)}, {"event-id", m.Event.ID}, {"key", m.Event.Key},
	}
}

// Encode returns the file's bytes. It refuses a value that would forge a header.
func (m Message) Encode() ([]byte, error) { return encodeFile(m.fields(), m.Body) }

// Decode reads a message file. Any bytes are a message.
func Decode(name Name, data []byte) Message {
	fields, body, _ := decodeFile(string(data))
	return messageOf(name, fields, body)
}

func messageOf(name Name, fields []field, body string) Message {
	m := Message{Name: name, Body: body}
	for _, f := range fields {
		switch f.key {
		case "from":
			m.From = f.value
		case "from-id":
			m.FromID = spec.AgentID(f.value)
		case "from-kind":
			m.FromOperator = f.value == Operator
		case "subject":
			m.Subject = f.value
		case "in-reply-to":
			m.InReplyTo = Name(f.value)
		case "tags":
			m.Tags = SplitTags(f.value)
		case "priority":
			if f.value == "low" || f.value == "normal" || f.value == "high" {
				m.Priority = f.value
			}
		case "stream":
			m.Event.Stream = spec.StreamName(f.value)
		case "event-id":
			m.Event.ID = f.value
		case "key":
			m.Event.Key = f.value
		case "idempotency-key":
			m.IdempotencyKey = f.value
		}
	}
	return m
}

// ReplySubject is the subject of an answer to m.
func (m Message) ReplySubject() string {
	if m.Subject == "" || strings.HasPrefix(strings.ToLower(m.Subject), "re:") {
		return m.Subject
	}
	return "re: " + m.Subject
}

// OneLine makes another's text safe to show or type: each run of control
// characters and white space becomes one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}
