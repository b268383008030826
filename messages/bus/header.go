package bus

import (
	"fmt"
	"strings"
)

// Limits on what is written. Larger input is refused, never cut.
const (
	MaxBodyBytes  = 16 << 20
	MaxValueBytes = 8 << 10
	// maxHeaderBytes has room for every known key at its longest.
	maxHeaderBytes = 128 << 10
	maxFileBytes   = maxHeaderBytes + MaxBodyBytes + 1
)

const fence = "---"

// field is one "key: value" line. The header only looks like YAML: a line is
// split at its first colon and nothing is quoted.
type field struct{ key, value string }

// encodeFile writes the non-empty fields between two fences, then the body.
func encodeFile(fields []field, body string) ([]byte, error) {
	if len(body) > MaxBodyBytes {
		return nil, fmt.Errorf("the body is larger than %d MiB: put it in a file and send the path", MaxBodyBytes>>20)
	}
	out := append(make([]byte, 0, len(body)+256), fence+"\n"...)
	for _, f := range fields {
		switch value := strings.TrimSpace(f.value); {
		case strings.ContainsAny(f.value, "\n\r\x00\u0085\u2028\u2029"):
			return nil, fmt.Errorf("%s must be one line", f.key)
		case len(value) > MaxValueBytes:
			return nil, fmt.Errorf("%s is longer than %d bytes", f.key, MaxValueBytes)
		case value != "":
			out = fmt.Appendf(out, "%s: %s\n", f.key, value)
		}
	}
	out = append(append(out, fence+"\n"...), body...)
	if out[len(out)-1] != '\n' {
		out = append(out, '\n')
	}
	return out, nil
}

// decodeFile splits a file. Without both fences it is all body, and ok is false.
func decodeFile(text string) (fields []field, body string, ok bool) {
	line, rest, _ := strings.Cut(strings.TrimPrefix(text, "\ufeff"), "\n")
	if !isFence(line) {
		return nil, text, false
	}
	fields = make([]field, 0, 4)
	for rest != "" && len(text)-len(rest) < maxHeaderBytes {
		line, rest, _ = strings.Cut(rest, "\n")
		if isFence(line) {
			return fields, rest, true
		}
		if key, value, found := strings.Cut(line, ":"); found {
			fields = append(fields, field{strings.TrimSpace(key), strings.TrimSpace(value)})
		}
	}
	return nil, text, false
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\r") == fence }

// readFields reads a file's header without paying for a large body.
func (b Box) readFields(path string) ([]field, error) {
	const usualHeaderBytes = 2 << 10
	head, err := b.bus.FS.ReadHead(path, usualHeaderBytes)
	fields, rest, ok := decodeFile(string(head))
	// A fence at the very end of the head may be the start of a longer line.
	if len(head) == usualHeaderBytes && (!ok || rest == "") {
		head, err = b.bus.FS.ReadHead(path, maxHeaderBytes)
		fields, _, _ = decodeFile(string(head))
	}
	return fields, err
}

// Part says how much of a file to read.
type Part bool

// Listings read only headers.
const (
	HeaderOnly Part = false
	WithBody   Part = true
)

func (b Box) readFile(path string, part Part) ([]field, string, error) {
	if part == HeaderOnly {
		fields, err := b.readFields(path)
		return fields, "", err
	}
	data, err := b.bus.FS.ReadFile(path, maxFileBytes)
	fields, body, _ := decodeFile(string(data))
	return fields, body, err
}

// SplitTags reads a comma-separated list.
func SplitTags(list string) []string {
	var tags []string
	for tag := range strings.SplitSeq(list, ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

func joinTags(tags []string) string { return strings.Join(tags, ", ") }
