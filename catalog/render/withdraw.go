package render

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// Exclude hides a pattern from the Git checkout that holds workspace, if one does.
func (r *Renderer) Exclude(workspace, pattern string) error {
	if checkout(r.FS, workspace) == "" {
		return nil
	}
	return r.exclude(&plan{workspace: workspace, excludes: []string{pattern}}, &Result{})
}

// Withdraw undoes a json-upsert of text, or a file that holds exactly that. It
// removes a file that has nothing else, and refuses where rendering would.
func (r *Renderer) Withdraw(workspace, dest, text string) error {
	path, err := planner{fs: r.FS}.destination(workspace, dest)
	if err != nil {
		return err
	}
	f, err := readFile(r.FS, path)
	if err != nil {
		return err
	}
	old, rest := bytes.TrimPrefix(f.data, []byte(byteOrderMark)), []byte(nil)
	if string(old) != text {
		if !json.Valid(old) || !json.Valid([]byte(text)) {
			return nil
		}
		if rest = without(old, decode([]byte(text))); rest != nil && reflect.DeepEqual(decode(rest), decode(old)) {
			return nil
		}
	}
	if err := r.refuseTracked([]string{path}); err != nil {
		return err
	}
	if rest == nil && path == filepath.Join(workspace, dest) { // A link must keep its target.
		return fsys.Discard(r.FS, path)
	}
	if rest == nil {
		rest = []byte("{}")
	}
	var out bytes.Buffer
	_ = json.Indent(&out, rest, "", "  ") // It is made of valid parts.
	f.data = append(out.Bytes(), '\n')
	return f.write(r.FS, path)
}

// without returns what is left of a JSON value, or nil. Keys keep their order,
// which decides between a harness's permission rules.
func without(value json.RawMessage, patch any) []byte {
	var kept [][]byte
	in := json.NewDecoder(bytes.NewReader(value))
	opening, _ := in.Token()
	object, isObject := patch.(map[string]any)
	list, isList := patch.([]any)
	switch {
	case reflect.DeepEqual(decode(value), patch):
		return nil
	case isObject && opening == json.Delim('{'):
		for in.More() {
			var member json.RawMessage
			token, _ := in.Token()
			key, _ := token.(string)
			_ = in.Decode(&member)
			if part, named := object[key]; named {
				member = without(member, part)
			}
			if quoted, _ := json.Marshal(key); member != nil {
				kept = append(kept, slices.Concat(quoted, []byte(":"), member))
			}
		}
		return enclose("{", kept, "}")
	case isList && opening == json.Delim('['):
		for in.More() {
			var element json.RawMessage
			_ = in.Decode(&element)
			if !slices.ContainsFunc(list, func(ours any) bool { return reflect.DeepEqual(decode(element), ours) }) {
				kept = append(kept, element)
			}
		}
		return enclose("[", kept, "]")
	}
	return value
}

func enclose(opening string, parts [][]byte, closing string) []byte {
	if parts == nil {
		return nil
	}
	return slices.Concat([]byte(opening), bytes.Join(parts, []byte(",")), []byte(closing))
}
