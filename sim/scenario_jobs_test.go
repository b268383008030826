package sim

import (
	"strconv"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// job runs `job add`, or `job STEP N`.
func (s *scenario) job(args []string) {
	if args[0] != "add" {
		id, _ := strconv.Atoi(args[1])
		o := s.options(args[2:])
		s.host.MoveJob(messages.JobMove{Job: messages.JobID(id), Step: messages.JobStep(args[0]), Agent: word(o, "as", spec.AgentID(""))})
		o.done()
		return
	}
	o := s.options(args[1:])
	order := messages.JobOrder{Title: "work", To: word(o, "to", spec.AgentID("")), AddedBy: word(o, "as", spec.AgentID("")), Check: word(o, "check", "")}
	if order.To == "" {
		order.Role = fact.Role
	}
	if after := o.number("after", 0); after > 0 {
		order.After = []messages.JobID{messages.JobID(after)}
	}
	s.host.AddJob(order)
	o.done()
}
