// Package docs checks the manual against the product.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

var link = regexp.MustCompile(`\[([^\]]+)\]\(([^)#]*)[^)]*\)`)

func path(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(testkit.Root(t), "docs", name)
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(path(t, name))
	if err != nil {
		t.Error(err)
	}
	return string(text)
}

func TestEveryGuaranteeNamesProofsThatExist(t *testing.T) {
	_, table, found := strings.Cut(read(t, "guarantees.md"), "|---|---|\n")
	if !found {
		t.Fatal("docs/guarantees.md has no table")
	}
	for row := range strings.Lines(table) {
		guarantee, proofs, _ := strings.Cut(strings.TrimPrefix(row, "| "), " |")
		links := link.FindAllStringSubmatch(proofs, -1)
		if heading := strings.HasPrefix(guarantee, "**"); !heading && len(links) == 0 {
			t.Errorf("nothing proves %q", guarantee)
		}
		for _, l := range links {
			name, file := l[1], l[2]
			if text := read(t, file); name != filepath.Base(file) && !strings.Contains(text, "\nfunc "+name+"(t *testing.T)") {
				t.Errorf("%s has no %s, which should prove %q", file, name, guarantee)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(path(t, "*.md"))
	for _, page := range pages {
		for _, l := range link.FindAllStringSubmatch(read(t, filepath.Base(page)), -1) {
			if _, err := os.Stat(path(t, l[2])); err != nil && !strings.Contains(l[2], "://") {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), l[2])
			}
		}
	}
}
