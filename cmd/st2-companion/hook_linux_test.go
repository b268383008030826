package main

import (
	"net"
	"path/filepath"
	"slices"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/proc"
)

// A waiting hook that passed for the agent's own work would keep it from sleeping.
func TestAWaitingHookIsKnownForOne(t *testing.T) {
	home := testkit.NewHome(t)
	driver, err := net.Listen("unix", filepath.Join(home.Dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer driver.Close()
	for _, program := range []string{"st2", "st2-companion"} {
		hook := home.Command(filepath.Join(testkit.Bin(t), program), "hook", "claude-wake")
		hook.Env = append(hook.Env, "ST_DRIVER="+driver.Addr().String())
		if err := hook.Start(); err != nil {
			t.Fatal(err)
		}
		link, err := driver.Accept()
		if err != nil {
			t.Fatal(err)
		}
		members, err := proc.Members(func(pid, _ int) bool { return pid != hook.Process.Pid })
		if !slices.ContainsFunc(members, func(m proc.Member) bool { return m.Hook }) {
			t.Errorf("%s: %+v, %v", program, members, err)
		}
		_, _ = link.Close(), hook.Wait()
	}
}
