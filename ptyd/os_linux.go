package ptyd

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/ptyd/wire"
)

const (
	getTermios = unix.TCGETS
	setTermios = unix.TCSETS
)

// adoptOrphans has the child's orphans handed to us. We reap them at once, so
// its group empties the moment that they die.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// resources reads the use of a process that has lived for age.
func resources(pid int, age time.Duration) *wire.Resources {
	// Positions in stat after the command's name, and the unit of its times.
	const userTime, systemTime, residentPages, tick = 11, 12, 21, 10 * time.Millisecond
	stat, _ := fsys.OS{}.ReadHead("/proc/"+strconv.Itoa(pid)+"/stat", 1<<10)
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= residentPages {
		return nil
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(string(fields[i]), 10, 64)
		return n
	}
	busy := time.Duration(number(userTime)+number(systemTime)) * tick
	return &wire.Resources{
		RSSKB:      number(residentPages) * int64(os.Getpagesize()) >> 10,
		CPUPercent: float64(busy/(max(age, tick)/1000)) / 10,
	}
}
