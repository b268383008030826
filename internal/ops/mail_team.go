package ops

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
)

// Team selects the agents below one, at any depth, or those with a role. With both, it is those that are both.
type Team struct{ Under, Role string }

// TeamPost is one member's copy of a message.
type TeamPost struct {
	To string       `json:"to"`
	ID spec.AgentID `json:"toId"`
	Posted
}

// members leaves out the sender and the retired. It fails if that leaves nobody.
func (m Mail) members(t Team, sender spec.AgentID) ([]directory.Mailbox, error) {
	var top directory.Mailbox
	var err error
	if t.Under != "" {
		if top, err = m.Declared(Ref{Name: t.Under}); err != nil {
			return nil, err
		}
	}
	snapshot, err := m.room.Snapshot()
	if err != nil {
		return nil, err
	}
	var team []directory.Mailbox
	seen := map[spec.AgentID]bool{sender: true, top.ID: true}
	for _, a := range snapshot.Fleet.Agents() {
		if seen[a.ID] || a.Desired.State == spec.Retired || t.Role != "" && a.Role != t.Role || t.Under != "" && !isBelow(snapshot.Fleet, a, top.ID) {
			continue
		}
		member, err := m.room.ByID(a.ID)
		if err != nil {
			return nil, err
		}
		seen[a.ID], team = true, append(team, member)
	}
	if len(team) == 0 {
		return nil, errors.New("cannot write to that team: no other agent is in it; `st2 catalog graph` shows who is under whom")
	}
	return team, nil
}

func isBelow(f *spec.Fleet, a *spec.Agent, top spec.AgentID) bool {
	for climbed := map[*spec.Agent]bool{}; a != nil && !climbed[a]; { // A slip can make the graph a loop.
		climbed[a] = true
		if a = f.Parent(a); a != nil && a.ID == top {
			return true
		}
	}
	return false
}

// toEach tries every member, and with an error returns the copies that were sent.
func (m Mail) toEach(team []directory.Mailbox, send func(directory.Mailbox) (mailroom.Posted, error)) ([]TeamPost, error) {
	var posts []TeamPost
	var errs []error
	for _, to := range team {
		if posted, err := m.posted(send(to)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", to.Address, err))
		} else {
			posts = append(posts, TeamPost{to.Address, to.ID, posted})
		}
	}
	return posts, errors.Join(errs...)
}

// SendToTeam gives each member a copy of its own.
func (m Mail) SendToTeam(t Team, r SendRequest) ([]TeamPost, error) {
	if r.To != (Ref{}) || r.ToOperator {
		return nil, errTwoRecipients
	}
	from, err := m.sender()
	team, teamErr := m.members(t, from.ID)
	if err := cmp.Or(err, teamErr); err != nil {
		return nil, err
	}
	message, err := m.compose(r, team[0])
	if err != nil {
		return nil, err
	}
	return m.toEach(team, func(to directory.Mailbox) (mailroom.Posted, error) { return m.room.Send(from, to, message) })
}

// AskTeam sends the operator's question to each member.
func (m Mail) AskTeam(t Team, text string) ([]TeamPost, error) {
	team, err := m.members(t, m.actor.ID)
	if err != nil {
		return nil, err
	}
	return m.toEach(team, func(to directory.Mailbox) (mailroom.Posted, error) { return m.room.Ask(to, text) })
}
