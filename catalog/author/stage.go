package author

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/st2/st2/catalog/overlay"
)

// packName holds all the desired files of a stage. Only a resume reads them,
// and making and deleting them one by one would cost more than the apply itself.
const packName = "projection.tar"

// writeStage creates a stage, and returns the paths to flush.
func (c Catalog) writeStage(dir string, files tree) ([]string, error) {
	var pack bytes.Buffer
	const overhead = 2 * 512 // A header and padding, or the archive's end.
	size := overhead
	for _, f := range files {
		size += overhead + len(f.data)
	}
	pack.Grow(size)
	out := tar.NewWriter(&pack)
	for _, rel := range files.paths() {
		f := files[rel]
		if err := out.WriteHeader(&tar.Header{Name: rel, Mode: int64(f.perm()), Size: int64(len(f.data))}); err != nil {
			return nil, err
		}
		if _, err := out.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := out.Close(); err != nil {
		return nil, err
	}
	return c.writeTree(dir, tree{packName: {data: pack.Bytes()}}, nil)
}

// readStage captures a stage, which may also hold its files as a plain tree.
func (c Catalog) readStage(dir string) (*capture, error) {
	stage := &scanner{Catalog: c, dir: c.abs(dir), prepared: true}
	pack, err := c.FS.ReadFile(stage.dir+"/"+packName, maxTotalBytes+maxTotalBytes/2)
	if errors.Is(err, fs.ErrNotExist) {
		return stage.capture()
	}
	view, in := overlay.New(c.FS), tar.NewReader(bytes.NewReader(pack))
	view.Hide(stage.dir + "/" + packName)
	for err == nil {
		var header *tar.Header
		if header, err = in.Next(); err == nil {
			var data []byte
			data, err = io.ReadAll(in)
			view.Put(stage.dir+"/"+header.Name, data, fs.FileMode(header.Mode).Perm())
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read %s: %w", packName, err)
	}
	stage.FS = view
	return stage.capture()
}
