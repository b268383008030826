package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/setup/service"
	"github.com/st2/st2/internal/view"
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
	jsonFlag
}

func (*serviceInstallCmd) Help() string { return "Example: st2 service install ~/fleet" }

func (c *serviceInstallCmd) Run(g *globals) error {
	place, err := c.place(g)
	if err != nil {
		return err
	}
	s, err := ops.InstallService(context.Background(), ops.ServiceRequest{Place: place, PTYRoot: c.PTYRoot, MemoryMaxMB: c.MemoryMaxMB})
	return show(c.jsonFlag, s, err, withNotes(view.Service))
}

type serviceStatusCmd struct{ jsonFlag }

func (*serviceStatusCmd) Help() string { return "Example: st2 service status" }

func (c *serviceStatusCmd) Run() error {
	if c.JSON {
		state, err := ops.ServiceStatus(context.Background())
		return show(c.jsonFlag, state, err, nil)
	}
	path, err := exec.LookPath("systemctl")
	if err == nil {
		err = syscall.Exec(path, []string{"systemctl", "--user", "status", service.Name, "--no-pager"}, os.Environ())
	}
	return fmt.Errorf("cannot run systemctl: %w", err)
}

type serviceUninstallCmd struct{}

func (*serviceUninstallCmd) Help() string { return "Example: st2 service uninstall" }

func (*serviceUninstallCmd) Run() error {
	return printLine("uninstalled", ops.UninstallService(context.Background()))
}
