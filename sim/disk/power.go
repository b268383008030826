package disk

import "slices"

// maxUnsynced bounds the journal. Past it the older half reaches the disk by
// itself, as it would under the kernel's writeback.
const maxUnsynced = 4096

// move is one change of names, which a power cut keeps or loses whole. A
// creation comes from nowhere, and a removal goes there.
type move struct {
	from, to       slot
	node, replaced *node
	// swaps gives the replaced node the name that the other one leaves.
	swaps bool
}

func (m move) do() {
	m.from.set(nil)
	m.to.set(m.node)
	if m.swaps {
		m.from.set(m.replaced)
	}
}

func (m move) undo() { m.to.set(m.replaced); m.from.set(m.node) }

func (m move) touches(dir *node) bool { return dir != nil && (m.from.dir == dir || m.to.dir == dir) }

// needs reports whether m makes sense only after earlier: they share a name, or
// earlier helped to empty the folder that m deletes.
func (m move) needs(earlier move) bool {
	shares := func(s slot) bool { return s.dir != nil && (s == earlier.from || s == earlier.to) }
	return shares(m.from) || shares(m.to) || earlier.touches(m.replaced) || m.to.dir == nil && earlier.touches(m.node)
}

func (d *Disk) move(m move) {
	m.do()
	now := d.now().UnixNano()
	m.node.changed = now
	for _, dir := range [...]*node{m.from.dir, m.to.dir} {
		if dir != nil {
			dir.touch(now)
		}
	}
	if len(d.unsynced) == maxUnsynced {
		d.unsynced = slices.Delete(d.unsynced, 0, maxUnsynced/2)
	}
	d.unsynced = append(d.unsynced, m)
}

// save makes a file's content, or a folder's names, permanent.
func (d *Disk) save(n *node) {
	n.saved = n.content
	if !n.mode.IsDir() {
		return
	}
	var reaching []move // Saved moves that can depend on other folders.
	for i, m := range slices.Backward(d.unsynced) {
		if !m.touches(n) && !slices.ContainsFunc(reaching, func(later move) bool { return later.needs(m) }) {
			continue
		}
		if m.node.mode.IsDir() || m.from.dir != nil && m.to.dir != nil && (m.from.dir != n || m.to.dir != n) {
			reaching = append(reaching, m)
		}
		d.unsynced[i] = move{}
	}
	d.unsynced = slices.DeleteFunc(d.unsynced, func(m move) bool { return m.node == nil })
}

// Settle makes everything written so far permanent. It is no step.
func (d *Disk) Settle() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settle()
}

func (d *Disk) settle() {
	d.unsynced = nil
	d.root.walk(func(n *node) { n.saved = n.content })
}

// PowerCut kills every process and loses what was not synced. If survives is
// not nil, it is asked about each unsynced change of names and each unsynced
// file, so that later writes can outlive earlier ones as on a real disk.
func (d *Disk) PowerCut(survives func() bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.boot++
	d.release(func(*hold) bool { return true })
	for _, m := range slices.Backward(d.unsynced) {
		m.undo()
	}
	var lost []move
	for _, m := range d.unsynced {
		if survives == nil || slices.ContainsFunc(lost, m.needs) || !survives() {
			lost = append(lost, m)
			continue
		}
		m.do()
	}
	d.root.walk(func(n *node) {
		unsynced := n.mode != n.saved.mode || !slices.Equal(n.data, n.saved.data)
		if unsynced && (survives == nil || !survives()) {
			n.content = n.saved
		}
	})
	d.settle()
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, c := range n.children {
		c.node.walk(visit)
	}
}
