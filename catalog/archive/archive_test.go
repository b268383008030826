package archive_test

import (
	"path"
	"slices"
	"testing"
	"time"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

func holding(t *testing.T, files map[string]string) fsys.FS {
	f := disk.New(time.Now).Process("test")
	for rel, text := range files {
		if err := fsys.MkdirAll(f, path.Dir("/cat/"+rel), 0o755, false); err != nil {
			t.Fatal(err)
		}
		if err := f.Create("/cat/"+rel, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func TestOnlyAFolderWithItsTombstoneIsExplained(t *testing.T) {
	const stone = `{"schema":"st2.catalog-archive-tombstone.v1","id":"h.a","host":"h","identity":"a","later":1}`
	const h = archive.Dir + "/h/"
	index := archive.Read(holding(t, map[string]string{
		h + "a/agent.kdl": "", h + "a.tombstone.json": stone,
		h + "bare/agent.kdl": "", h + "lone.tombstone.json": stone, h + "stray": "",
		h + "wrong/agent.kdl": "", h + "wrong.tombstone.json": stone,
	}), "/cat")
	var unexplained []string
	for _, p := range index.Unexplained {
		unexplained = append(unexplained, path.Base(p.Path))
	}
	if len(index.Entries) != 1 || index.Entries[0].AgentID() != "h.a" ||
		!slices.Equal(unexplained, []string{"bare", "lone.tombstone.json", "stray", "wrong.tombstone.json"}) {
		t.Fatalf("%+v", index)
	}
}

func TestAnUnknownMigrationRecordIsNotAnEmptyOne(t *testing.T) {
	if _, err := archive.ReadMigration(holding(t, nil), "/cat"); err != nil {
		t.Error(err)
	}
	if _, err := archive.ReadMigration(holding(t, map[string]string{archive.MigrationFile: `{"schema":"v9"}`}), "/cat"); err == nil {
		t.Error("an unknown schema was accepted")
	}
}
