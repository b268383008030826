package main

import (
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
)

type hooksCmd struct {
	Install   hooksInstallCmd   `cmd:"" help:"Install this binary's hook set and select it."`
	Verify    hooksVerifyCmd    `cmd:"" help:"Check that this binary's hook set is intact and selected."`
	VerifyOwn hooksVerifyOwnCmd `cmd:"" help:"Check this binary's hook set, whichever is selected."`
}

func (*hooksCmd) Help() string {
	return "The sets live in $ST_HOOKS, else in st2/hooks in the state folder.\n\nExample: st2 hooks install"
}

type hooksInstallCmd struct {
	Replace bool `aliases:"allow-downgrade" help:"Select the set even if the selected one is newer, cannot be ordered or is unreadable."`
	jsonFlag
}

func (*hooksInstallCmd) Help() string { return "Example: st2 hooks install --replace" }

func (c *hooksInstallCmd) Run() error {
	set, err := ops.InstallHooks(c.Replace)
	return show(c.jsonFlag, set, err, func(out io.Writer, s ops.HookSet) {
		fmt.Fprintf(out, "installed hook set %s in %s\nreceipt %s\n", s.ID, s.Dir, s.Receipt)
	})
}

type hooksVerifyCmd struct{ jsonFlag }

func (*hooksVerifyCmd) Help() string { return "Example: st2 hooks verify" }

func (c *hooksVerifyCmd) Run() error {
	set, err := ops.VerifyHooks()
	return show(c.jsonFlag, set, err, func(out io.Writer, s ops.HookSet) {
		fmt.Fprintf(out, "verified hook set %s in %s\n", s.ID, s.Dir)
	})
}

type hooksVerifyOwnCmd struct{ jsonFlag }

func (*hooksVerifyOwnCmd) Help() string { return "Example: st2 hooks verify-own" }

func (c *hooksVerifyOwnCmd) Run() error {
	set, err := ops.VerifyOwnHooks()
	return show(c.jsonFlag, set, err, func(out io.Writer, s ops.HookSet) {
		fmt.Fprintf(out, "verified this binary's hook set %s in %s\n", s.ID, s.Dir)
	})
}
