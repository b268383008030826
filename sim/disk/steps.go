package disk

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

// on runs one step on an existing path.
func (p *Process) on(op Op, path string, last lastLink, use func(at place) error) error {
	c, err := p.begin(op, path, "")
	if err != nil {
		return c.end(err)
	}
	at, err := p.disk.find(path, last)
	if err == nil {
		err = use(at)
	}
	if err == nil && op.Writes() && op != Sync {
		c.changed(op, at.path, "")
	}
	return c.end(err)
}

// ReadFile implements fsys.FS.
func (p *Process) ReadFile(path string, limit int) ([]byte, error) {
	data, err := p.ReadHead(path, limit+1)
	if len(data) > limit {
		return nil, &fs.PathError{Op: string(Read), Path: path, Err: fsys.ErrTooLarge}
	}
	return data, err
}

// ReadHead implements fsys.FS.
func (p *Process) ReadHead(path string, n int) (data []byte, err error) {
	err = p.on(Read, path, follow, func(at place) error {
		if at.node.mode.IsDir() {
			return syscall.EISDIR
		}
		data = append([]byte{}, at.node.data[:min(n, len(at.node.data))]...)
		return nil
	})
	return data, err
}

// ReadDir implements fsys.FS.
func (p *Process) ReadDir(path string) (entries []fsys.Entry, err error) {
	err = p.on(ReadDir, path, follow, func(at place) error {
		if !at.node.mode.IsDir() {
			return syscall.ENOTDIR
		}
		entries = make([]fsys.Entry, len(at.node.children))
		for i, c := range at.node.children {
			entries[i] = fsys.Entry{Name: c.name, Type: c.node.mode.Type()}
		}
		return nil
	})
	return entries, err
}

// Stat implements fsys.FS.
func (p *Process) Stat(path string) (fsys.Info, error) { return p.describe(path, follow) }

// Lstat implements fsys.FS.
func (p *Process) Lstat(path string) (fsys.Info, error) { return p.describe(path, noFollow) }

func (p *Process) describe(path string, last lastLink) (info fsys.Info, err error) {
	err = p.on(Stat, path, last, func(at place) error {
		info = at.node.info()
		return nil
	})
	return info, err
}

// Resolve implements fsys.FS.
func (p *Process) Resolve(path string) (resolved string, err error) {
	err = p.on(Stat, path, follow, func(at place) error {
		resolved = at.path
		return nil
	})
	return resolved, err
}

func (d *Disk) add(at place, mode fs.FileMode) *node {
	n := d.newNode(mode)
	d.move(move{to: at.slot, node: n})
	return n
}

// Create implements fsys.FS.
func (p *Process) Create(path string, data []byte, perm fs.FileMode) error {
	c, failure := p.begin(Create, path, "")
	if failure != nil {
		torn, partly := errors.AsType[tornError](failure)
		if !partly {
			return c.end(failure)
		}
		data = data[:min(torn.kept, len(data))]
	}
	at, err := p.disk.vacant(path)
	if err != nil {
		return c.end(err)
	}
	p.disk.add(at, perm.Perm()&^umask).data = append([]byte{}, data...)
	c.changed(Create, at.path, "")
	return c.end(failure)
}

// Append implements fsys.FS.
func (p *Process) Append(path string, data []byte) (size int64, err error) {
	if _, err := p.disk.find(path, follow); err != nil {
		return int64(len(data)), p.Create(path, data, 0o600)
	}
	err = p.on(Create, path, follow, func(at place) error {
		at.node.data = append(at.node.data, data...)
		at.node.touch(p.disk.now().UnixNano())
		size = int64(len(at.node.data))
		return nil
	})
	return size, err
}

// put runs one step that gives a new name to the node that build returns.
func (p *Process) put(op Op, path string, build func() (*node, error)) error {
	c, err := p.begin(op, path, "")
	if err != nil {
		return c.end(err)
	}
	at, err := p.disk.vacant(path)
	if err != nil {
		return c.end(err)
	}
	n, err := build()
	if err == nil {
		p.disk.move(move{to: at.slot, node: n})
		c.changed(op, at.path, "")
	}
	return c.end(err)
}

// Mkdir implements fsys.FS.
func (p *Process) Mkdir(path string, perm fs.FileMode) error {
	return p.put(Mkdir, path, func() (*node, error) { return p.disk.newNode(fs.ModeDir | perm.Perm()&^umask), nil })
}

// Symlink makes path a symbolic link to target.
func (p *Process) Symlink(target, path string) error {
	return p.put(Create, path, func() (*node, error) {
		n := p.disk.newNode(fs.ModeSymlink | fs.ModePerm)
		n.data = []byte(target)
		n.saved = n.content
		return n, nil
	})
}

// Link makes path a second name for an existing file.
func (p *Process) Link(existing, path string) error {
	return p.put(Create, path, func() (*node, error) {
		at, err := p.disk.find(existing, noFollow)
		if err == nil && at.node.mode.IsDir() {
			err = syscall.EPERM
		}
		return at.node, err
	})
}

// Overwrite changes a file's bytes and keeps its inode, as some editors save.
func (p *Process) Overwrite(path string, data []byte) error {
	return p.on(Write, path, follow, func(at place) error {
		if at.node.mode.IsDir() {
			return syscall.EISDIR
		}
		at.node.data = append([]byte{}, data...)
		at.node.touch(p.disk.now().UnixNano())
		return nil
	})
}

// TempName implements fsys.FS.
func (p *Process) TempName(prefix string) string {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	p.disk.temps++
	return prefix + strconv.FormatUint(p.disk.temps, 36)
}

// Chmod implements fsys.FS.
func (p *Process) Chmod(path string, perm fs.FileMode) error {
	return p.on(Chmod, path, follow, func(at place) error {
		at.node.mode = at.node.mode.Type() | perm.Perm()
		at.node.changed = p.disk.now().UnixNano()
		return nil
	})
}

// Rename implements fsys.FS.
func (p *Process) Rename(from, to string) error { return p.rename(from, to, true) }

// RenameNew implements fsys.FS.
func (p *Process) RenameNew(from, to string) error { return p.rename(from, to, false) }

func (p *Process) rename(from, to string, replace bool) error {
	c, err := p.begin(Rename, from, to)
	if err != nil {
		return c.end(err)
	}
	source, err := p.disk.find(from, noFollow)
	if err != nil {
		return c.end(err)
	}
	target, err := p.disk.locate(to, noFollow)
	switch {
	case err != nil:
	case target.node != nil && !replace:
		err = syscall.EEXIST
	case target.node == source.node:
	case source.dir == nil || strings.HasPrefix(target.path, source.path+"/"):
		err = syscall.EINVAL
	default:
		if err = replaceable(target.node, source.node); err == nil {
			p.disk.move(move{from: source.slot, to: target.slot, node: source.node, replaced: target.node})
			c.changed(Rename, source.path, target.path)
		}
	}
	return c.end(err)
}

// Exchange implements fsys.FS. To a hook it is a Rename.
func (p *Process) Exchange(a, b string) error {
	c, err := p.begin(Rename, a, b)
	if err != nil {
		return c.end(err)
	}
	first, err := p.disk.find(a, noFollow)
	if err != nil {
		return c.end(err)
	}
	second, err := p.disk.find(b, noFollow)
	switch {
	case err != nil, first.node == second.node:
	case first.dir == nil || second.dir == nil ||
		strings.HasPrefix(second.path, first.path+"/") || strings.HasPrefix(first.path, second.path+"/"):
		err = syscall.EINVAL
	default:
		p.disk.move(move{from: first.slot, to: second.slot, node: first.node, replaced: second.node, swaps: true})
		second.node.changed = first.node.changed
		c.changed(Rename, first.path, second.path)
	}
	return c.end(err)
}

func replaceable(old, with *node) error {
	switch {
	case old == nil:
		return nil
	case old.mode.IsDir() && !with.mode.IsDir():
		return syscall.EISDIR
	case !old.mode.IsDir() && with.mode.IsDir():
		return syscall.ENOTDIR
	case len(old.children) > 0:
		return syscall.ENOTEMPTY
	}
	return nil
}

// Remove implements fsys.FS.
func (p *Process) Remove(path string) error {
	return p.on(Remove, path, noFollow, func(at place) error {
		if len(at.node.children) > 0 {
			return syscall.ENOTEMPTY
		}
		p.disk.move(move{from: at.slot, node: at.node})
		return nil
	})
}

// Sync implements fsys.FS. Syncing a file does not save its name.
func (p *Process) Sync(path string) error {
	return p.on(Sync, path, follow, func(at place) error {
		p.disk.save(at.node)
		return nil
	})
}

// SyncVolume saves every file and name on the disk.
func (p *Process) SyncVolume(path string) error {
	return p.on(Sync, path, follow, func(place) error {
		p.disk.settle()
		return nil
	})
}
