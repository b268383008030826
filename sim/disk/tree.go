package disk

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	umask        = 0o022
	dirMode      = fs.ModeDir | 0o755
	maxSymlinks  = 40
	maxNameBytes = 255
)

// content is the part of a file that Sync saves. A symlink's data is its target.
type content struct {
	data []byte
	mode fs.FileMode
}

type node struct {
	content
	saved             content
	children          []child // In name order.
	inode, links      uint64
	modified, changed int64
}

type child struct {
	name string
	node *node
}

// slot is a name in a folder, taken or not.
type slot struct {
	dir  *node
	name string
}

func (d *Disk) newNode(mode fs.FileMode) *node {
	d.inodes++
	n := &node{inode: d.inodes}
	n.mode, n.saved.mode = mode, mode
	n.touch(d.now().UnixNano())
	return n
}

func (n *node) touch(now int64) { n.modified, n.changed = now, now }

func (n *node) info() fsys.Info {
	return fsys.Info{
		Mode: n.mode, Size: int64(len(n.data)), Device: 1, Inode: n.inode, Links: n.links,
		Modified: n.modified, Changed: n.changed,
	}
}

func (s slot) search() (int, bool) {
	return slices.BinarySearchFunc(s.dir.children, s.name, func(c child, name string) int {
		return strings.Compare(c.name, name)
	})
}

func (s slot) get() *node {
	if i, found := s.search(); found {
		return s.dir.children[i].node
	}
	return nil
}

// set gives the name to n, or frees it when n is nil. The zero slot is nowhere.
func (s slot) set(n *node) {
	if s.dir == nil {
		return
	}
	i, found := s.search()
	if found {
		s.dir.children[i].node.links--
		s.dir.children = slices.Delete(s.dir.children, i, i+1)
	}
	if n != nil {
		n.links++
		s.dir.children = slices.Insert(s.dir.children, i, child{s.name, n})
	}
}

// place is where a path leads. Its node is nil when only the last name is missing.
type place struct {
	slot
	node *node
	path string // Without symlinks.
}

type lastLink bool

const (
	follow   lastLink = true
	noFollow lastLink = false
)

// locate walks a path as the kernel does. Each symlink or dot restarts the walk
// on a rewritten path, which keeps the usual case free of allocations.
func (d *Disk) locate(name string, last lastLink) (place, error) {
	if !path.IsAbs(name) {
		return place{}, syscall.ENOENT
	}
	at := place{node: d.root}
	for start, symlinks := 1, 0; start < len(name); {
		part, _, more := strings.Cut(name[start:], "/")
		parent, rest := name[:start], name[start+len(part):]
		switch {
		case at.node == nil:
			return place{}, syscall.ENOENT
		case !at.node.mode.IsDir():
			return place{}, syscall.ENOTDIR
		case len(part) > maxNameBytes:
			return place{}, syscall.ENAMETOOLONG
		case part == "" || part == "." || part == "..":
			name, at, start = below(path.Join(parent, part), rest), place{node: d.root}, 1
			continue
		}
		at.slot = slot{at.node, part}
		at.node = at.get()
		start += len(part) + 1
		if at.node != nil && at.node.mode&fs.ModeSymlink != 0 && (more || last == follow) {
			if symlinks++; symlinks > maxSymlinks {
				return place{}, syscall.ELOOP
			}
			target := string(at.node.data)
			if !path.IsAbs(target) {
				target = parent + target
			}
			name, at, start = target+rest, place{node: d.root}, 1
		}
	}
	if at.path = name; name != "/" {
		at.path = strings.TrimSuffix(name, "/")
	}
	return at, nil
}

// below appends rest, which is empty or starts with a slash, to a clean folder.
func below(dir, rest string) string {
	if dir == "/" && rest != "" {
		return rest
	}
	return dir + rest
}

// find is locate for a path that must exist.
func (d *Disk) find(name string, last lastLink) (place, error) {
	at, err := d.locate(name, last)
	if err == nil && at.node == nil {
		err = syscall.ENOENT
	}
	return at, err
}

// vacant is locate for a path that must not exist.
func (d *Disk) vacant(name string) (place, error) {
	at, err := d.locate(name, noFollow)
	if err == nil && at.node != nil {
		err = syscall.EEXIST
	}
	return at, err
}
