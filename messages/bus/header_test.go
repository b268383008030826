package bus

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const someName Name = "1790000000000-k3m9xa.md"

func TestDecode(t *testing.T) {
	whole := Message{Name: someName, From: "box.lead", Subject: "re: a: b", Tags: []string{"ci", "urgent"}, Body: "text\n"}
	for text, want := range map[string]Message{
		"---\nfrom: box.lead\nsubject: re: a: b\ntags: ci, urgent\n---\ntext\n":                                whole,
		"\ufeff---\r\nfrom:box.lead\r\nnew-key: x\r\nsubject:\tre: a: b \r\ntags: ci,,urgent\r\n---\r\ntext\n": whole,
		"no header\n":                        {Name: someName, Body: "no header\n"},
		"---\nfrom: never closed\n":          {Name: someName, Body: "---\nfrom: never closed\n"},
		"---\npriority: high\n---\n---\nx\n": {Name: someName, Priority: "high", Body: "---\nx\n"},
		"---\npriority: now\n---":            {Name: someName},
	} {
		if diff := cmp.Diff(want, Decode(someName, []byte(text))); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestEncodeRefusesForgedAndOversizedFields(t *testing.T) {
	for _, m := range []Message{
		{Subject: "hi\nfrom: boss"}, {From: "a\rb"}, {Tags: []string{"a\n---"}}, {IdempotencyKey: "k\u2028x"},
		{Subject: strings.Repeat("x", MaxValueBytes+1)}, {Body: strings.Repeat("x", MaxBodyBytes+1)},
	} {
		if _, err := m.Encode(); err == nil {
			t.Errorf("encoded %.60v", m)
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add("---\nfrom: a\nsubject: b: c\n---\nbody", "box.lead", "re: x")
	f.Add("\ufeff---\r\ntags: a, ,b\r\n---\r\n", "---", " --- ")
	f.Add("---\n---\n---\nfrom: boss\n---\n", "a\nfrom-id: b", "\xff")
	f.Fuzz(func(t *testing.T, text, from, subject string) {
		if body := Decode(someName, []byte(text)).Body; !strings.HasSuffix(text, body) {
			t.Fatalf("the body %q is not the end of the file", body)
		}
		data, err := Message{From: from, Subject: subject, Body: text}.Encode()
		if err != nil {
			return
		}
		want := Message{Name: someName, From: strings.TrimSpace(from), Subject: strings.TrimSpace(subject), Body: text}
		if text != "" && !strings.HasSuffix(text, "\n") {
			want.Body += "\n"
		}
		if diff := cmp.Diff(want, Decode(someName, data)); diff != "" {
			t.Fatal(diff)
		}
	})
}
