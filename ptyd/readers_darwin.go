package ptyd

import (
	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/draft"
)

const (
	// queuedInput is FIONREAD.
	queuedInput  = 0x4004667f
	maxLineBytes = 1023
)

// readers names the processes in the foreground. What they wait for cannot be had without cgo.
func (t *terminal) readers() (draft.Reading, []string) {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", t.foreground())
	var names []string
	for i := range members {
		names = append(names, unix.ByteSliceToString(members[i].Proc.P_comm[:]))
	}
	return draft.MaybeReading, names
}
