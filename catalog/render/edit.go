package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const byteOrderMark = "\uFEFF"

// file is a file as it is, or as it would be.
type file struct {
	exists bool
	data   []byte
	mode   fs.FileMode
	// precious marks content that rendering again could not bring back.
	precious bool
}

func readFile(f fsys.FS, path string) (file, error) {
	info, err := f.Stat(path)
	if err != nil {
		return file{}, fsys.IgnoreMissing(err)
	}
	if !info.Mode.IsRegular() {
		return file{}, fmt.Errorf("cannot read %s: it is not a regular file", path)
	}
	data, err := f.ReadFile(path, maxFileBytes)
	return file{exists: true, data: data, mode: info.Mode.Perm(), precious: true}, err
}

func (f file) write(disk fsys.FS, path string) error {
	err := fsys.MkdirAll(disk, filepath.Dir(path), 0o777, false)
	if err == nil {
		err = fsys.Replace(disk, path, f.data, fsys.Write{Perm: f.mode, ExactPerm: true, Durable: f.precious})
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// same compares as Git does, so that a checkout's umask makes no difference.
func (f file) same(g file) bool {
	return f.exists == g.exists && f.mode&0o100 == g.mode&0o100 && bytes.Equal(f.data, g.data)
}

func (s step) applyTo(old file) (next file, err error) {
	next = file{exists: true, data: s.content, mode: 0o644, precious: !s.replacesFile() && old.precious}
	if s.Executable {
		next.mode = 0o755
	}
	if old.exists && !s.replacesFile() && old.mode&0o077 == 0 {
		next.mode &= 0o700 // Adding to a private file must not publish the rest of it.
	}
	switch s.Kind {
	case spec.RenderEnsureLine:
		next.data = ensureLine(old.data, string(s.content))
	case spec.RenderJSONUpsert:
		if next.data, err = upsert(old.data, s.content, s.UnionArrays); err != nil {
			err = fmt.Errorf("cannot merge into %s, which is not valid JSON; repair or remove it: %w", s.path, err)
		}
	}
	return next, err
}

func ensureLine(data []byte, line string) []byte {
	line = strings.TrimRight(strings.ReplaceAll(line, "\r\n", "\n"), "\n")
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), byteOrderMark), "\r\n", "\n")
	added := line + "\n"
	if text != "" && !strings.HasSuffix(text, "\n") {
		text, added = text+"\n", "\n"+added
	}
	if strings.Contains("\n"+text, "\n"+line+"\n") {
		return data
	}
	if bytes.Contains(data, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return slices.Concat(data, []byte(added))
}

// upsert leaves a file that already says the same as it is, however it is laid out.
func upsert(data, patch []byte, union bool) ([]byte, error) {
	var old any
	if text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark))); len(text) > 0 {
		if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
			return nil, err
		}
		old = decode(text)
	}
	merged := merge(old, decode(patch), union)
	if old != nil && reflect.DeepEqual(old, merged) {
		return data, nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(merged)
	return out.Bytes(), err
}

// decode reads JSON that is known to be valid, and keeps numbers as written.
func decode(valid []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// merge changes neither of its arguments.
func merge(old, patch any, union bool) any {
	switch patch := patch.(type) {
	case map[string]any:
		if old, ok := old.(map[string]any); ok {
			merged := maps.Clone(old)
			for key, value := range patch {
				merged[key] = merge(old[key], value, union)
			}
			return merged
		}
	case []any:
		if old, ok := old.([]any); ok && union {
			merged := slices.Clone(old)
			for _, value := range patch {
				if !slices.ContainsFunc(merged, func(have any) bool { return reflect.DeepEqual(have, value) }) {
					merged = append(merged, value)
				}
			}
			return merged
		}
	}
	return patch
}
