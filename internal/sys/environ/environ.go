// Package environ builds a child's environment from lists of NAME=value entries.
package environ

import (
	"os"
	"os/user"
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

// Holds reports whether env has all of these entries.
func Holds(env, entries []string) bool {
	return !slices.ContainsFunc(entries, func(entry string) bool { return !slices.Contains(env, entry) })
}

// ForGit is our environment without what would point Git at another
// repository, as it does inside a Git hook.
func ForGit() []string {
	return Overlay(os.Environ(), []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, nil)
}

// Home is $HOME, else the user's folder in the password file: init systems
// start services without the variable.
func Home() string {
	home := os.Getenv("HOME")
	if home == "" {
		if u, err := user.Current(); err == nil {
			return u.HomeDir
		}
	}
	return home
}
