package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/setup/service"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// ServiceRequest runs a place's supervisor under systemd.
type ServiceRequest struct {
	Place
	// PTYRoot may be empty, for the one that this process would use.
	PTYRoot     string
	MemoryMaxMB uint
}

// Service is an installed unit.
type Service struct {
	Unit        string    `json:"unit"`
	Catalog     string    `json:"catalog"`
	Host        spec.Host `json:"host"`
	PTYRoot     string    `json:"ptyRoot"`
	MemoryMaxMB uint      `json:"memoryMaxMb"`
	Warnings    []string  `json:"warnings"`
}

// InstallService installs, enables and starts the unit.
func InstallService(ctx context.Context, r ServiceRequest) (Service, error) {
	if r.MemoryMaxMB == 0 {
		return Service{}, errors.New("--memory-max-mb must be greater than zero")
	}
	host := scope.Host(r.Host)
	snapshot, err := catalog.Load(fsys.OS{}, r.Catalog, host)
	if err != nil {
		return Service{}, err
	}
	unit := service.Unit{Catalog: r.Catalog, Host: r.Host, MemoryMB: r.MemoryMaxMB}
	declared := snapshot.Settings.CatalogPTYRoot(r.Catalog, os.LookupEnv)
	// In another root than this shell's, the service would start each running agent again.
	if ambient := snapshot.Settings.EffectivePTYRoot(r.Catalog, os.LookupEnv); ambient != declared {
		unit.PTYRoot = ambient
	}
	if r.PTYRoot != "" {
		if _, err := os.Stat(r.PTYRoot + "/"); err != nil {
			return Service{}, fmt.Errorf("cannot use the PTY root: %w", err)
		}
		unit.PTYRoot, err = filepath.Abs(r.PTYRoot)
	}
	path, pathErr := service.Path()
	self, selfErr := os.Executable()
	if err := errors.Join(err, pathErr, selfErr); err != nil {
		return Service{}, err
	}
	unit.Binary = self
	if err := unit.Install(ctx, path); err != nil {
		return Service{}, err
	}
	warnings := append([]string{}, unit.Warnings(ctx, snapshot)...)
	return Service{path, r.Catalog, host, cmp.Or(unit.PTYRoot, declared), r.MemoryMaxMB, warnings}, nil
}

// UninstallService stops and removes the unit. Agents keep running.
func UninstallService(ctx context.Context) error {
	path, err := service.Path()
	if err != nil {
		return err
	}
	return service.Uninstall(ctx, path)
}

// ServiceState is systemd's view of the unit, in systemd's words.
type ServiceState struct {
	Load   string `json:"loadState"`
	Active string `json:"activeState"`
	Sub    string `json:"subState"`
	PID    int    `json:"pid,omitempty"`
}

// ServiceStatus asks systemd.
func ServiceStatus(ctx context.Context) (state ServiceState, err error) {
	out, err := exec.CommandContext(ctx, "systemctl", "--user", "show", service.Name, "--property=LoadState,ActiveState,SubState,MainPID").CombinedOutput()
	if err != nil {
		return state, fmt.Errorf("cannot ask systemctl: %w: %s", err, bytes.TrimSpace(out))
	}
	for line := range strings.Lines(string(out)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "LoadState":
			state.Load = value
		case "ActiveState":
			state.Active = value
		case "SubState":
			state.Sub = value
		case "MainPID":
			state.PID, err = strconv.Atoi(value)
		}
	}
	return state, err
}
