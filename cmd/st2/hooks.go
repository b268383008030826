package main

import (
	"fmt"

	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/version"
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
}

func (*hooksInstallCmd) Help() string { return "Example: st2 hooks install --replace" }

func (c *hooksInstallCmd) Run() error {
	root := scope.Hooks()
	dir, err := hooks.Install(fsys.OS{}, root, version.Current(), hooks.Authority(c.Replace))
	if err == nil {
		fmt.Printf("installed hook set %s in %s\nreceipt %s\n", hooks.SetID(), dir, hooks.ReceiptPath(root))
	}
	return err
}

type hooksVerifyCmd struct{}

func (*hooksVerifyCmd) Help() string { return "Example: st2 hooks verify" }

func (*hooksVerifyCmd) Run() error {
	dir, err := hooks.Verify(fsys.OS{}, scope.Hooks())
	if err == nil {
		fmt.Printf("verified hook set %s in %s\n", hooks.SetID(), dir)
	}
	return err
}

type hooksVerifyOwnCmd struct{}

func (*hooksVerifyOwnCmd) Help() string { return "Example: st2 hooks verify-own" }

func (*hooksVerifyOwnCmd) Run() error {
	dir, err := hooks.VerifyOwn(fsys.OS{}, scope.Hooks())
	if err == nil {
		fmt.Printf("verified this binary's hook set %s in %s\n", hooks.SetID(), dir)
	}
	return err
}
