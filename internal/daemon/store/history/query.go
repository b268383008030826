package history

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const blockBytes = 64 << 10

// Query selects entries. Its zero value takes all.
type Query struct {
	// Agent also selects the mail that it sent.
	Agent spec.AgentID
	Task  spec.RuntimeID
	Kinds []messages.EventKind
	Since time.Time
	// Limit keeps only the latest so many.
	Limit int
}

// Read returns the entries that q selects, oldest first.
func (l Log) Read(q Query) []Entry { return l.withoutRepeats(l.find(newFilter(q)), q) }

func (l Log) find(f filter) []Entry {
	current, _ := os.Open(l.Current()) // There may be none yet.
	defer current.Close()
	return l.read(f, current, sizeOf(current))
}

// read goes back in time from size in current, and no further than it must.
func (l Log) read(f filter, current *os.File, size int64) []Entry {
	var found []Entry
	gather := func(lines iter.Seq[[]byte]) (full bool) {
		for line := range lines {
			if e, ok := f.entry(line); ok {
				if found = append(found, e); len(found) == f.Limit {
					return true
				}
			}
		}
		return false
	}
	done := gather(f.backward(current, 0, size))
	for _, s := range slices.Backward(l.ended()) {
		if done || s.end().Before(f.Since) {
			break
		}
		file, err := os.Open(l.path(s, segmentSuffix))
		if err != nil {
			continue // It has expired meanwhile.
		}
		switch {
		case sameFile(file, current):
		case f.Agent != "":
			done = gather(l.linesOf(f.Agent, s, file))
		default:
			done = gather(f.backward(file, 0, sizeOf(file)))
		}
		_ = file.Close()
	}
	slices.Reverse(found)
	return found
}

// withoutRepeats drops an end that a later supervisor has noticed again.
func (l Log) withoutRepeats(entries []Entry, q Query) []Entry {
	cut := !q.Since.IsZero() || q.Limit > 0 && len(entries) >= q.Limit // The first may lie before them.
	ended := map[messages.GenerationID]bool{}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		if !slices.Contains(endKinds, e.Kind) || e.Generation == "" {
			return false
		}
		repeat := ended[e.Generation] || cut && l.endedBefore(e)
		ended[e.Generation] = true
		return repeat
	})
}

var endKinds = []messages.EventKind{messages.ExitedEvent, messages.StoppedEvent}

// endedBefore reports a late exit that the log has already.
func (l Log) endedBefore(e Entry) bool {
	if !e.Late {
		return false
	}
	f := newFilter(Query{Agent: e.Agent, Kinds: endKinds, Limit: 1})
	f.also = func(other Entry) bool { return other.Generation == e.Generation && other.Time.Before(e.Time.Time) }
	return len(l.find(f)) > 0
}

// filter is a Query that can pass over most lines without parsing them.
type filter struct {
	Query
	since, agent []byte
	// also, if set, must hold too.
	also func(Entry) bool
}

func newFilter(q Query) filter {
	f := filter{Query: q, since: []byte(bound(q.Since))}
	if q.Agent != "" {
		f.agent = quoted(q.Agent)
	}
	return f
}

func quoted(id spec.AgentID) []byte {
	text, _ := json.Marshal(id) // A string always encodes.
	return text
}

func (f filter) entry(line []byte) (e Entry, ok bool) {
	// What a full disk has cut short runs into the next line.
	line = line[max(bytes.LastIndex(line, []byte(linePrefix)), 0):]
	named := func(kind messages.EventKind) bool { return bytes.Contains(line, []byte(`"kind":"`+kind+`"`)) }
	if bytes.Compare(line, f.since) < 0 || !bytes.Contains(line, f.agent) || len(f.Kinds) > 0 && !slices.ContainsFunc(f.Kinds, named) {
		return e, false
	}
	ok = json.Unmarshal(line, &e) == nil && e.Kind != "" && (f.also == nil || f.also(e))
	return e, ok && (f.Agent == "" || e.Agent == f.Agent || e.From == f.Agent) && (f.Task == "" || e.Task == f.Task)
}

// backward yields the lines between two offsets, last first. It skips the blocks
// that lack the agent, and ends after one that is wholly too old.
func (f filter) backward(file *os.File, from, to int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		buffer := make([]byte, min(blockBytes, max(to-from, 0)))
		for to > from {
			start := max(to-blockBytes, from)
			n, _ := file.ReadAt(buffer[:to-start], start)
			block := buffer[:n]
			// The first line began in the block before, unless it is longer than any.
			if cut := bytes.IndexByte(block, '\n') + 1; start > from && cut < len(block) {
				block, start = block[cut:], start+int64(cut)
			}
			last := block[max(bytes.LastIndex(block, []byte(linePrefix)), 0):]
			old := bytes.HasPrefix(block, []byte(linePrefix)) && bytes.Compare(block, f.since) < 0 && bytes.Compare(last, f.since) < 0
			for wanted := !old && bytes.Contains(block, f.agent); wanted && len(block) > 0; {
				cut := bytes.LastIndexByte(block[:len(block)-1], '\n') + 1
				if !yield(block[cut:]) {
					return
				}
				block = block[:cut]
			}
			if to = start; old {
				return
			}
		}
	}
}

func sizeOf(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func sameFile(a, b *os.File) bool {
	one, _ := a.Stat()
	other, _ := b.Stat()
	return os.SameFile(one, other)
}

// LastCalled returns the agent that last had this address or ID, if any did.
func (l Log) LastCalled(name string) spec.AgentID {
	f := newFilter(Query{Limit: 1})
	f.agent = quoted(spec.AgentID(name))
	f.also = func(e Entry) bool { return name == string(e.Address) || name == string(e.Agent) }
	for _, e := range l.find(f) {
		return e.Agent
	}
	return ""
}
