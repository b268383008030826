package ops

import (
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/version"
)

// HookSet is this binary's hook set, where it is installed.
type HookSet struct {
	ID      string `json:"hookset"`
	Dir     string `json:"directory"`
	Receipt string `json:"receipt"`
}

func hookSet(dir string, err error) (HookSet, error) {
	return HookSet{hooks.SetID(), dir, hooks.ReceiptPath(scope.Hooks())}, err
}

// InstallHooks installs the set and selects it: with replace, even over a newer one.
func InstallHooks(replace bool) (HookSet, error) {
	return hookSet(hooks.Install(fsys.OS{}, scope.Hooks(), version.Current(), hooks.Authority(replace)))
}

// VerifyHooks checks that the set is intact and selected.
func VerifyHooks() (HookSet, error) { return hookSet(hooks.Verify(fsys.OS{}, scope.Hooks())) }

// VerifyOwnHooks checks the set, whichever is selected.
func VerifyOwnHooks() (HookSet, error) { return hookSet(hooks.VerifyOwn(fsys.OS{}, scope.Hooks())) }
