package codex

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/proc"
)

// admitted holds the facts of the schema that the driver was tested with.
//
//go:embed admitted.txt
var admitted string

const (
	helperLimit = time.Minute
	// maxDifferences keeps a refusal readable.
	maxDifferences = 20
)

// admit refuses a Codex whose protocol differs where st2 relies on it. program
// is its command, and cache a folder that remembers the ones admitted.
func admit(ctx context.Context, program []string, cache string) error {
	run := func(args ...string) (string, error) {
		result, err := proc.Helper{Argv: slices.Concat(program, args), Limit: helperLimit}.Run(ctx)
		if err != nil {
			return "", fmt.Errorf("cannot check Codex's protocol: %w", err)
		}
		return strings.TrimSpace(result.Stdout.String()), nil
	}
	// A version manager's shim stays the same file when Codex changes.
	version, err := run("--version")
	if err != nil {
		return err
	}
	mark := filepath.Join(cache, fingerprint(fmt.Sprintf("%q %q %s %s", program, version, stamp(program[len(program)-1]), admitted)))
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "st2-codex-schema-")
	if err != nil {
		return fmt.Errorf("cannot check Codex's protocol: %w", err)
	}
	defer os.RemoveAll(dir)
	if _, err := run("app-server", "generate-json-schema", "--out", dir); err != nil {
		return err
	}
	if err := check(os.DirFS(dir)); err != nil {
		return fmt.Errorf("cannot drive %s: %w", version, err)
	}
	// Without the mark, the next launch only checks again.
	if os.MkdirAll(cache, 0o700) == nil {
		_ = os.WriteFile(mark, []byte(version+"\n"), 0o600)
	}
	return nil
}

// stamp changes when a program's file does.
func stamp(program string) string {
	path, _ := exec.LookPath(program)
	path, _ = filepath.EvalSymlinks(path)
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
}

func check(dir fs.FS) error {
	found, err := project(dir, uses())
	if err != nil {
		return fmt.Errorf("its schema is unreadable: %w", err)
	}
	text := strings.Join(found, "\n") + "\n"
	if text == admitted {
		return nil
	}
	expected := strings.Split(strings.TrimSpace(admitted), "\n")
	differences := slices.Concat(absent("  gone: ", expected, found), absent("  new:  ", found, expected))
	if extra := len(differences) - maxDifferences; extra > 0 {
		differences = append(differences[:maxDifferences], fmt.Sprintf("  and %d more", extra))
	}
	return fmt.Errorf("its protocol (%.12s) differs from the admitted one (%.12s) where delivery depends on it. "+
		"Upgrade st2, or install Codex %s.\n%s", fingerprint(text), fingerprint(admitted), testedVersion, strings.Join(differences, "\n"))
}

const testedVersion = "0.177.4"

// absent labels the facts that the others lack.
func absent(label string, facts, others []string) (lines []string) {
	for _, fact := range facts {
		if !slices.Contains(others, fact) {
			lines = append(lines, label+fact)
		}
	}
	return lines
}

func fingerprint(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
