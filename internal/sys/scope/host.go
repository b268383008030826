package scope

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Machine is what the default host is named from. A laptop's name changes with
// its network, while records, IDs and declarations hold the host's for good.
type Machine struct {
	FS    fsys.FS
	State string
	// Name is the machine's at present.
	Name string
}

// ThisMachine is the real one.
func ThisMachine() Machine {
	name, _ := os.Hostname()
	return Machine{FS: fsys.OS{}, State: State(), Name: name}
}

// Host returns the named host, else this machine's.
func Host(named spec.Host) spec.Host {
	if named != "" {
		return named
	}
	return ThisMachine().Host()
}

// Host is the name that was kept, else the machine's up to its first dot.
func (m Machine) Host() spec.Host {
	short, _, _ := strings.Cut(m.Name, ".")
	return spec.Host(cmp.Or(m.word(m.hostFile()), short, "localhost"))
}

// Keep fixes the host's name, unless it has been.
func (m Machine) Keep() error {
	if m.word(m.hostFile()) != "" {
		return nil
	}
	if err := cmp.Or(fsys.MkdirAll(m.FS, m.State, 0o700, true), m.FS.Sync(filepath.Dir(m.State))); err != nil {
		return err
	}
	return fsys.Replace(m.FS, m.hostFile(), []byte(m.Host()+"\n"), fsys.Write{Perm: 0o600, Durable: true})
}

// hostFile is the machine's own, since several may share a home folder.
func (m Machine) hostFile() string {
	return filepath.Join(m.State, "host-name."+cmp.Or(m.word("/etc/machine-id"), "local"))
}

func (m Machine) word(path string) string {
	data, _ := m.FS.ReadHead(path, 256) // Where there is no file there is no word.
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
}
