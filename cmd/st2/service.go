package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/setup/service"
	"github.com/st2/st2/internal/sys/fsys"
)

type serviceCmd struct {
	Install   serviceInstallCmd   `cmd:"" help:"Install, enable and start the service."`
	Status    serviceStatusCmd    `cmd:"" help:"Show systemd's view of it."`
	Uninstall serviceUninstallCmd `cmd:"" help:"Stop and remove it. Agents keep running."`
}

func (*serviceCmd) Help() string {
	return "Runs st2 up as a systemd user service. Stopping it stops no agent.\n\nExample: st2 service install"
}

func (*serviceCmd) AfterApply() error {
	if runtime.GOOS != "linux" {
		return errors.New("st2 service needs systemd, which is only on Linux")
	}
	return nil
}

type serviceInstallCmd struct {
	scopeFlags
	PTYRoot     string `name:"pty-root" placeholder:"<DIR>" help:"The folder of the terminals. Default: $PTY_ROOT, else the catalog's."`
	MemoryMaxMB uint   `name:"memory-max-mb" default:"1024" placeholder:"<N>" help:"The supervisor's memory limit."`
}

func (*serviceInstallCmd) Help() string { return "Example: st2 service install ~/fleet" }

func (c *serviceInstallCmd) Run(g *globals) error {
	if c.MemoryMaxMB == 0 {
		return errors.New("--memory-max-mb must be greater than zero")
	}
	scope, err := g.scope(c.Path, c.hostFlag)
	if err != nil {
		return err
	}
	snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return err
	}
	unit := service.Unit{Catalog: scope.Catalog, Host: c.Host, MemoryMB: c.MemoryMaxMB}
	declared := snapshot.Settings.CatalogPTYRoot(scope.Catalog, os.LookupEnv)
	// In another root than this shell's, the service would start each running agent again.
	if ambient := snapshot.Settings.EffectivePTYRoot(scope.Catalog, os.LookupEnv); ambient != declared {
		unit.PTYRoot = ambient
	}
	if c.PTYRoot != "" {
		if _, err := os.Stat(c.PTYRoot + "/"); err != nil {
			return fmt.Errorf("cannot use the PTY root: %w", err)
		}
		unit.PTYRoot, err = filepath.Abs(c.PTYRoot)
	}
	path, pathErr := service.Path()
	self, selfErr := os.Executable()
	if err := errors.Join(err, pathErr, selfErr); err != nil {
		return err
	}
	unit.Binary = self
	if err := unit.Install(context.Background(), path); err != nil {
		return err
	}
	fmt.Printf("unit\t%s\ninstalled\ncatalog\t%s\nhost\t%s\npty-root\t%s\nmemory-max-mb\t%d\n", path, scope.Catalog, scope.Host,
		cmp.Or(unit.PTYRoot, declared), c.MemoryMaxMB)
	for _, warning := range unit.Warnings(context.Background(), snapshot) {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	return nil
}

type serviceStatusCmd struct{}

func (*serviceStatusCmd) Help() string { return "Example: st2 service status" }

func (*serviceStatusCmd) Run() error {
	path, err := exec.LookPath("systemctl")
	if err == nil {
		err = syscall.Exec(path, []string{"systemctl", "--user", "status", service.Name, "--no-pager"}, os.Environ())
	}
	return fmt.Errorf("cannot run systemctl: %w", err)
}

type serviceUninstallCmd struct{}

func (*serviceUninstallCmd) Help() string { return "Example: st2 service uninstall" }

func (*serviceUninstallCmd) Run() error {
	path, err := service.Path()
	if err == nil {
		err = service.Uninstall(context.Background(), path)
	}
	if err == nil {
		fmt.Println("uninstalled")
	}
	return err
}
