// Package custody decides which host may run an agent in a synced catalog.
//
// The right to run it is a token. Each host keeps a register that only it
// writes, and the entry with the latest turn names the holder. Only the holder
// starts the next turn, and only once its tasks are gone. So a host that sees
// old files can think that another holds the token, but never that it does.
package custody

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// presumed is the turn of a note that an agent was seen declared elsewhere.
	presumed = 0
	claimed  = 1
	// seizure puts an override beyond the turns that cut-off hosts can take meanwhile.
	seizure = 1 << 20
)

// Step is what a host must do about an agent.
type Step int

// Only Keep permits a launch.
const (
	// Leave an agent that is another host's.
	Leave Step = iota
	// Keep an agent that is declared and held here.
	Keep
	// Note the Entry, and then judge again.
	Note
	// Wait for another host's release.
	Wait
	// Accept a released agent, by noting the Entry once its state has arrived.
	Accept
	// Release an agent that is declared elsewhere, by noting the Entry once its tasks are gone.
	Release
)

// Ruling is a Step with its particulars.
type Ruling struct {
	Step  Step
	Key   messages.CustodyKey
	Entry messages.Custody
	// Awaited is the host that is taken to hold it, while that keeps it from starting here.
	Awaited spec.Host
}

// Judge rules for one host on what it can see.
type Judge struct {
	catalog   string
	host      spec.Host
	registers *messages.Registers
	hosts     []spec.Host
}

// NewJudge takes nil registers for a catalog that is not synced.
func NewJudge(catalog string, host spec.Host, registers *messages.Registers) Judge {
	j := Judge{catalog: catalog, host: host, registers: registers}
	if registers != nil {
		j.hosts = slices.Sorted(maps.Keys(registers.Of))
	}
	return j
}

// With returns the judge as it is once this host has recorded the entries.
func (j Judge) With(entries messages.Register) Judge {
	own := messages.Register{}
	maps.Copy(own, j.registers.Of[j.host])
	maps.Copy(own, entries)
	j.registers = &messages.Registers{Of: maps.Clone(j.registers.Of), Damaged: j.registers.Damaged}
	j.registers.Of[j.host] = own
	return j
}

// Synced reports whether there is anything to judge.
func (j Judge) Synced() bool { return j.registers != nil }

func (j Judge) folder(a *spec.Agent) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(a.Source.Dir, j.catalog), "/"), ".")
}

// key is the ID, unless that has the host in it and so cannot survive a move.
func (j Judge) key(a *spec.Agent) messages.CustodyKey {
	if a.ExplicitID {
		return messages.CustodyKey(a.ID)
	}
	return messages.CustodyKey(j.folder(a) + "/" + string(a.Identity))
}

// LocalID is the ID that an agent had while it was declared on this host.
func (j Judge) LocalID(a *spec.Agent) spec.AgentID {
	if a.ExplicitID {
		return a.ID
	}
	return spec.AgentID(string(j.host) + "." + string(a.Identity))
}

// MovedAway returns the declaration, on another host, of the agent that ran here under id.
func (j Judge) MovedAway(fleet *spec.Fleet, id spec.AgentID) *spec.Agent {
	if !j.Synced() {
		return nil
	}
	found := fleet.WithID(id)
	if identity, local := strings.CutPrefix(string(id), string(j.host)+"."); local && len(found) == 0 {
		for _, a := range fleet.WithIdentity(spec.Identity(identity)) {
			if !a.ExplicitID && j.registers.Of[j.host][j.key(a)].Holder == j.host {
				found = append(found, a)
			}
		}
	}
	if len(found) != 1 || found[0].Host == j.host {
		return nil
	}
	return found[0]
}

// standing is the latest turn. It has several holders if they did not see each other.
type standing struct {
	messages.Custody
	holders []spec.Host
}

func (j Judge) standing(key messages.CustodyKey) standing {
	var s standing
	var folders []string
	for _, host := range j.hosts {
		e := j.registers.Of[host][key]
		folders = append(folders, e.Folders...)
		switch {
		case e.Turn == presumed:
		case e.Turn > s.Turn:
			s = standing{e, []spec.Host{e.Holder}}
		case e.Turn == s.Turn && !slices.Contains(s.holders, e.Holder):
			s.holders = append(s.holders, e.Holder)
		}
	}
	slices.Sort(folders)
	if s.Folders = slices.Compact(folders); s.Turn == presumed {
		s.holders = j.presumedHolders(key)
	}
	return s
}

// presumption is the host on which another first saw an agent declared. A host
// without a register counts for nothing: a mistyped one never ran anything.
func (j Judge) presumption(by spec.Host, key messages.CustodyKey) (spec.Host, bool) {
	holder := j.registers.Of[by][key].Holder
	_, known := j.registers.Of[holder]
	return holder, known
}

// presumedHolders follows this host's presumption, or without one everybody's,
// to a host that has made none. Of hosts that presume each other, the first by name holds.
func (j Judge) presumedHolders(key messages.CustodyKey) []spec.Host {
	from := j.hosts
	if _, made := j.presumption(j.host, key); made {
		from = []spec.Host{j.host}
	}
	var holders []spec.Host
	for _, host := range from {
		chain := []spec.Host{host}
		for next, made := j.presumption(host, key); made; next, made = j.presumption(next, key) {
			if i := slices.Index(chain, next); i >= 0 {
				chain = append(chain, slices.Min(chain[i:]))
				break
			}
			chain = append(chain, next)
		}
		if len(chain) > 1 {
			holders = append(holders, chain[len(chain)-1])
		}
	}
	return holders
}

// Rule says what to do about an agent that has exactly one declaration.
func (j Judge) Rule(a *spec.Agent) Ruling {
	if !j.Synced() || a.Source.HostFrom == spec.FromRuntime { // There is no host to hand it to.
		if a.Host == j.host {
			return Ruling{Step: Keep}
		}
		return Ruling{Step: Leave}
	}
	key, folder := j.key(a), j.folder(a)
	s := j.standing(key)
	own := j.registers.Of[j.host][key]
	r := Ruling{Key: key, Entry: messages.Custody{Turn: max(s.Turn, claimed), Holder: j.host, Folders: s.Folders}}
	if !slices.Contains(s.Folders, folder) {
		r.Entry.Folders = append(s.Folders, folder)
	}
	other := slices.IndexFunc(s.holders, func(h spec.Host) bool { return h != j.host })
	first := j.host
	if _, made := j.presumption(j.host, key); s.holders == nil {
		first = j.origin(a)
	} else if s.Turn == presumed && other >= 0 && !made {
		first = s.holders[other]
	}
	switch {
	case first != j.host:
		r.Awaited = first
		if r.Entry = (messages.Custody{Turn: presumed, Holder: first, Folders: r.Entry.Folders}); own.Holder != first {
			r.Step = Note
		}
	case a.Host != j.host:
		if s.holders == nil || slices.Contains(s.holders, j.host) {
			r.Step, r.Entry.Turn, r.Entry.Holder = Release, r.Entry.Turn+1, a.Host
		}
	case other >= 0:
		r.Step, r.Awaited = Wait, s.holders[other]
	case own.Holder == j.host && own.Turn == r.Entry.Turn:
		if r.Step = Keep; !slices.Contains(own.Folders, folder) {
			r.Step = Note
		}
	case j.registers.Damaged != "":
		r.Step = Wait
	case s.Turn > claimed:
		r.Step, r.Entry.Sent = Accept, s.Sent
	default:
		r.Step = Note
	}
	// This host may send mail to a folder that the holder never sees the agent in.
	if (r.Step == Leave || r.Step == Wait) && !slices.Contains(s.Folders, folder) {
		own.Folders = r.Entry.Folders
		r.Step, r.Entry = Note, own
	}
	return r
}

// origin guesses where an agent that no register mentions may have run. Its
// folder still names that host after a change of `host` alone.
func (j Judge) origin(a *spec.Agent) spec.Host {
	above := filepath.Dir(a.Source.Dir)
	for _, dir := range []string{above, a.Source.Dir} {
		host := spec.Host(filepath.Base(dir))
		if _, known := j.registers.Of[host]; known && len(dir) > len(j.catalog) && (dir == above || string(host) != string(a.Identity)) {
			return host
		}
	}
	return a.Host
}

// Former lists the folders that a held agent has left, as absolute paths.
func (j Judge) Former(a *spec.Agent, r Ruling) []string {
	var dirs []string
	for _, folder := range r.Entry.Folders {
		if folder != j.folder(a) && filepath.IsLocal(folder) {
			dirs = append(dirs, filepath.Join(j.catalog, folder))
		}
	}
	return dirs
}

// Arrived reports whether a host has all the state that was sent to it.
func Arrived(has, sent messages.Belongings) bool {
	return has.Receipts >= sent.Receipts && has.Archived >= sent.Archived && has.Streams >= sent.Streams && has.Context >= sent.Context
}

// Seize returns the entry by which the operator overrides a handover.
func (j Judge) Seize(a *spec.Agent) messages.Register {
	r := j.Rule(a)
	return messages.Register{r.Key: {Turn: j.standing(r.Key).Turn + seizure, Holder: j.host, Folders: r.Entry.Folders}}
}

// Hold says why an agent that is declared here may not start, or is empty.
func (j Judge) Hold(a *spec.Agent) string {
	override := fmt.Sprintf("`st2 sync take-over %s` starts it regardless", a.ID)
	switch r := j.Rule(a); {
	case r.Step == Accept:
		return "it has been released to this host, and waits for its mail and context to arrive; " + override
	case r.Awaited != "":
		return fmt.Sprintf("it waits for host '%s' to stop and release it; %s", r.Awaited, override)
	case r.Step == Wait:
		return j.registers.Damaged + ", so it may be running elsewhere; " + override
	}
	return ""
}

// Opening returns the entries that need no evidence but the declarations.
func (j Judge) Opening(fleet *spec.Fleet) messages.Register {
	entries := messages.Register{}
	for _, a := range fleet.Agents() {
		if r := j.Rule(a); r.Step == Note && len(fleet.WithID(a.ID)) == 1 {
			entries[r.Key] = r.Entry
		}
	}
	return entries
}
