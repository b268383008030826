package eval

import (
	"fmt"
	"os"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// party is somebody with a mailbox: a member of the team, or the requester.
type party struct {
	name  string
	agent *spec.Agent
	box   bus.Box
}

func (p party) answersTo(name string) bool {
	a := p.agent
	return name == p.name || a != nil && slices.Contains([]string{a.BusIdentity(), a.BusAddress(), string(a.Identity), string(a.Address)}, name)
}

func (p party) wrote(m bus.Message) bool {
	return m.FromID == spec.AgentID(p.name) || p.answersTo(m.From)
}

// flatParty makes a flat mailbox, so that mail can reach it from any catalog.
func flatParty(root, name string) (party, error) {
	box, err := bus.Real().Flat(root, name)
	if err == nil {
		err = os.MkdirAll(box.Folder(bus.Inbox), 0o755)
	}
	return party{name: name, box: box}, err
}

func (r *run) requester() (party, error) {
	if r.spec.Message == nil {
		return flatParty(r.busRoot, "eval-runner")
	}
	return flatParty(r.busRoot, r.spec.Message.From)
}

// member finds exactly one agent of the team. An exact ID comes first.
func (r *run) member(name string) (party, error) {
	members := r.team.members
	if i := slices.IndexFunc(members, func(p party) bool { return p.name == name }); i >= 0 {
		return members[i], nil
	}
	matches := slices.DeleteFunc(slices.Clone(members), func(p party) bool { return !p.answersTo(name) })
	if len(matches) != 1 {
		return party{}, fmt.Errorf("'%s' must match exactly one agent of the team, and matches %d", name, len(matches))
	}
	return matches[0], nil
}

func (r *run) send(from string, to party, subject, body string) (bus.Name, error) {
	m := bus.Message{Name: bus.Real().NewName(), From: from, Subject: subject, Body: body}
	if err := to.box.Deliver(m); err != nil {
		return "", fmt.Errorf("cannot send to %s: %w", to.name, err)
	}
	delivery.Poke(scope.NewScope(r.busRoot, r.Host), spec.AgentID(to.name))
	return m.Name, nil
}

// done reports whether the kickoff's target has heard from the team and then
// told the requester. A lone canonical agent has only the latter to do.
func (r *run) done(target, requester party, kickoff bus.Name) bool {
	since, heard := kickoff.Sent(), r.spec.Canonical && len(r.team.members) == 1
	for _, folder := range []bus.Place{bus.Inbox, bus.Archive} {
		mail, _ := target.box.List(folder, bus.HeaderOnly)
		for _, m := range mail {
			fromTeam := slices.ContainsFunc(r.team.members, func(p party) bool { return p.name != target.name && p.wrote(m) })
			if fromTeam && (!heard || m.Name.Sent() < since) {
				since, heard = m.Name.Sent(), true
			}
		}
	}
	mail, _ := requester.box.List(bus.Inbox, bus.HeaderOnly)
	return heard && slices.ContainsFunc(mail, func(m bus.Message) bool {
		return target.wrote(m) && m.Name.Sent() >= since && !slices.Contains(r.team.oldMail, m.Name)
	})
}
