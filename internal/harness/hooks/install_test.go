package hooks

import (
	"os"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
)

func TestOnlyAnUpgradeIsAutomatic(t *testing.T) {
	other := func(release, commit string) string {
		return `{"hookset":"sha256-other","st2Version":"` + release + `","sourceCommitUnix":` + commit + `}`
	}
	for name, c := range map[string]struct {
		receipt   string
		automatic bool
	}{
		"older release":          {other("0.0.9", "900"), true},
		"older commit":           {other(version.Release+"-rc1", "499"), true},
		"same set, newer binary": {`{"hookset":"` + SetID() + `","st2Version":"9.0.0"}`, true},
		"newer release":          {other("0.10.0", "1"), false},
		"newer commit":           {other(version.Release, "501"), false},
		"equal order":            {other(version.Release+".0", "500"), false},
		"unknown commit":         {other(version.Release, "0"), false},
		"unorderable":            {other("nightly", "1"), false},
		"unreadable":             {"{", false},
	} {
		t.Run(name, func(t *testing.T) {
			root, source := t.TempDir(), version.Source{Revision: "abc", CommitUnix: 500}
			if err := os.WriteFile(ReceiptPath(root), []byte(c.receipt), 0o644); err != nil {
				t.Fatal(err)
			}
			if _, err := Install(fsys.OS{}, root, source, UpgradeOnly); (err == nil) != c.automatic {
				t.Fatalf("install: %v, want automatic = %v", err, c.automatic)
			}
			if kept, _ := os.ReadFile(ReceiptPath(root)); (string(kept) == c.receipt) == c.automatic {
				t.Fatalf("the receipt is now %s", kept)
			}
			if _, err := Install(fsys.OS{}, root, source, ReplaceAny); err != nil {
				t.Fatal(err)
			}
			if r, _ := readJSON[receipt](fsys.OS{}, ReceiptPath(root)); r.Hookset != SetID() || r.GitSha != "abc" || r.CommitUnix != 500 {
				t.Fatalf("receipt %+v", r)
			}
		})
	}
}
