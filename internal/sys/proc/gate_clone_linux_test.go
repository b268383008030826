//go:build amd64 || arm64

package proc

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refuseBareClone makes this thread answer clone(CLONE_VM) as qemu-user does.
func refuseBareClone() error {
	const number, firstArgument = 0, 16 // Offsets in struct seccomp_data.
	const load, equal, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: equal, K: unix.SYS_CLONE, Jf: 3},
		{Code: load, K: firstArgument},
		{Code: equal, K: unix.CLONE_VM | uint32(unix.SIGCHLD), Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return errno
	}
	return nil
}

func TestARefusedCloneFallsBackToThePortableGate(t *testing.T) {
	runtime.LockOSThread() // Never unlocked, so the filter ends with this test's thread.
	if err := refuseBareClone(); err != nil {
		t.Skip("needs seccomp:", err)
	}
	exited := make(chan Exit, 1)
	gate, err := Hold(sh("exit 7"), func(e Exit) { exited <- e })
	if err == nil {
		err = gate.Open()
	}
	if err != nil {
		t.Fatal(err)
	}
	if exit := <-exited; exit.Code != 7 {
		t.Errorf("got %+v", exit)
	}
}
