// Package environ builds a child's environment from lists of NAME=value entries.
package environ

import (
	"os"
	"slices"
	"strings"
)

// Overlay returns base without the names in unset, overlaid by set. Of two
// entries in set with one name, the later wins.
func Overlay(base, unset, set []string) []string {
	name := func(entry string) string { key, _, _ := strings.Cut(entry, "="); return key }
	last := make(map[string]int, len(set))
	for i, entry := range set {
		last[name(entry)] = i
	}
	env := make([]string, 0, len(base)+len(set))
	for _, entry := range base {
		if _, replaced := last[name(entry)]; !replaced && !slices.Contains(unset, name(entry)) {
			env = append(env, entry)
		}
	}
	for i, entry := range set {
		if last[name(entry)] == i {
			env = append(env, entry)
		}
	}
	return env
}

// ForGit is our environment without what would point Git at another
// repository, as it does inside a Git hook.
func ForGit() []string {
	return Overlay(os.Environ(), []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, nil)
}
