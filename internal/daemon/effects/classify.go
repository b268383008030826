package effects

import (
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/messages"
)

// Classify says what a change at path means for the declarations.
func (f *Folder) Classify(path string, change messages.Change) messages.PathClass {
	switch rel, _ := filepath.Rel(f.Root, path); {
	case rel == catalog.GenerationFile:
		return messages.GenerationPath
	case rel == catalog.ApplyFence || rel == catalog.CommitFence:
		if change == messages.Removed {
			return messages.GenerationPath
		}
		return messages.Irrelevant
	case rel == catalog.SyncDir && change == messages.Created:
		return messages.SharedPath
	case filepath.Dir(rel) == catalog.SyncDir && strings.HasSuffix(rel, hosts.RegisterSuffix):
		return messages.CustodyPath
	case rel == catalog.SettingsFile || catalog.IsTemplate(f.Root, path):
		return messages.SharedPath
	}
	isDir := false
	if change == messages.Created {
		info, err := f.FS.Lstat(path)
		isDir = err == nil && info.Mode.IsDir()
	}
	switch {
	case !f.Loader.Concerns(path, isDir):
		return messages.Irrelevant
	case filepath.Ext(path) == ".toml":
		return messages.TOMLPath
	}
	return messages.DeclarationPath
}
