package disk

import "time"

// File is a regular file as it is now. Its Data must not be changed.
type File struct {
	Path     string
	Data     []byte
	Modified time.Time
}

// Peek returns a file's bytes without a copy, or nil. It is no step.
func (d *Disk) Peek(path string) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at, err := d.find(path, follow); err == nil {
		return at.node.data
	}
	return nil
}

// Files lists every regular file, in order of path. It is no step.
func (d *Disk) Files() (files []File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var walk func(path string, n *node)
	walk = func(path string, n *node) {
		if n.mode.IsRegular() {
			files = append(files, File{path, n.data, time.Unix(0, n.modified)})
		}
		for _, c := range n.children {
			walk(path+"/"+c.name, c.node)
		}
	}
	walk("", d.root)
	return files
}
