package spec

import (
	"iter"
	"slices"
)

// indexKey says by which of its names an agent is filed.
type indexKey uint8

const (
	byID indexKey = iota
	byIdentity
	byAddress
	byTask
	byPath
	byDir
)

const fanout = 64

// index is a two-level hash table whose versions share all that an edit does
// not touch, so that changing one agent costs the same in any fleet.
type index [fanout]*[fanout][]indexEntry

type indexEntry struct {
	agent *Agent
	key   indexKey
	// task counts in agent.Tasks, for an entry that is filed under a runtime ID.
	task int32
}

// name is what the entry is filed under.
func (e indexEntry) name() string {
	switch a := e.agent; e.key {
	case byID:
		return string(a.ID)
	case byIdentity:
		return string(a.Identity)
	case byAddress:
		return string(a.Address)
	case byTask:
		return string(a.Tasks[e.task].RuntimeID)
	case byDir:
		return a.Source.Dir
	default:
		return a.Source.Path
	}
}

// slot hashes with FNV-1a: a seeded hash would make simulated runs differ.
func slot(key indexKey, name string) (top, low uint32) {
	h := 2166136261 + uint32(key)
	for i := range len(name) {
		h = (h ^ uint32(name[i])) * 16777619
	}
	h ^= h >> 16
	return h % fanout, h / fanout % fanout
}

// entries yields what is filed under name.
func (x *index) entries(key indexKey, name string) iter.Seq[indexEntry] {
	return func(yield func(indexEntry) bool) {
		top, low := slot(key, name)
		if x[top] == nil {
			return
		}
		for _, e := range x[top][low] {
			if e.key == key && e.name() == name && !yield(e) {
				return
			}
		}
	}
}

// find returns the agents filed under name, in declaration order.
func (x *index) find(key indexKey, name string) []*Agent {
	var found []*Agent
	for e := range x.entries(key, name) {
		found = append(found, e.agent)
	}
	return inOrder(found)
}

// without returns the agents that other lacks, skipping the parts that both share.
func (x *index) without(other *index) []*Agent {
	var found []*Agent
	for top, node := range x {
		if node == nil || node == other[top] {
			continue
		}
		for low, bucket := range node {
			var theirs []indexEntry
			if other[top] != nil {
				theirs = other[top][low]
			}
			if len(bucket) > 0 && len(bucket) == len(theirs) && &bucket[0] == &theirs[0] {
				continue
			}
			for _, e := range bucket {
				if e.key == byID && !slices.Contains(theirs, e) {
					found = append(found, e.agent)
				}
			}
		}
	}
	return found
}

// indexEdit builds a new version, copying each shared part on its first change.
type indexEdit struct {
	index
	ownsNode   [fanout]bool
	ownsBucket [fanout][fanout]bool
}

func (e *indexEdit) bucket(entry indexEntry) *[]indexEntry {
	top, low := slot(entry.key, entry.name())
	if !e.ownsNode[top] {
		node := new([fanout][]indexEntry)
		if e.index[top] != nil {
			*node = *e.index[top]
		}
		e.index[top], e.ownsNode[top] = node, true
	}
	b := &e.index[top][low]
	if !e.ownsBucket[top][low] {
		*b, e.ownsBucket[top][low] = slices.Clone(*b), true
	}
	return b
}

func (e *indexEdit) add(a *Agent) {
	eachEntry(a, func(entry indexEntry) {
		b := e.bucket(entry)
		*b = append(*b, entry)
	})
}

func (e *indexEdit) remove(a *Agent) {
	eachEntry(a, func(entry indexEntry) {
		b := e.bucket(entry)
		*b = slices.DeleteFunc(*b, func(other indexEntry) bool { return other.agent == a })
	})
}

// eachEntry leaves out an address that a lookup can reach through the identity,
// which is the usual case.
func eachEntry(a *Agent, visit func(indexEntry)) {
	visit(indexEntry{agent: a, key: byID})
	visit(indexEntry{agent: a, key: byIdentity})
	visit(indexEntry{agent: a, key: byPath})
	visit(indexEntry{agent: a, key: byDir})
	if string(a.Address) != string(a.Identity) {
		visit(indexEntry{agent: a, key: byAddress})
	}
	for i := range a.Tasks {
		visit(indexEntry{agent: a, key: byTask, task: int32(i)})
	}
}
