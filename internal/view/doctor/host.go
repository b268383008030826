package doctor

import (
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
)

const (
	// A supervisor has stalled once it has missed this many audits, and stallSlack more.
	missedAudits = 3
	stallSlack   = 10 * time.Second
	lowDiskBytes = 512 << 20
)

func (e *exam) tool() {
	const label = "`pty` on PATH"
	if _, err := exec.LookPath("pty"); err == nil {
		e.pass(label)
	} else if companion, err := exec.LookPath(fleet.PTY()); err == nil {
		e.advise(label, "st2 uses %s; add its folder to PATH so that you and the agents can too", companion)
	} else {
		e.fail(label, "not found")
	}
}

func (e *exam) supervisor(s fleet.Supervisor, needed bool) {
	const label = "supervisor (st2 up) running"
	switch {
	case s.Running:
		e.pass(label)
		e.passes(s)
	case s.StaleLock:
		e.fail("supervision host-lock healthy", "stale host-lock from a dead supervisor")
		e.advise("nothing restarts a task that dies", "`st2 up` replaces the lock and adopts what still runs")
	case needed:
		e.fail(label, "required but no live host-lock; start `st2 up`, or run `st2 service install`")
	default:
		e.pass("supervision mode manual/--once (no live host-lock)")
		if e.fleet != nil && e.fleet.Advice() != "" {
			e.advise("nothing restarts a task that dies", "run `st2 up`")
		}
	}
}

func (e *exam) passes(status fleet.Supervisor) {
	const label = "supervisor completes passes"
	switch pid := status.PID; {
	case status.Err != nil:
		e.fail(label, "PID %d holds the lock but does not answer; kill it and start `st2 up` again, which stops no agent", pid)
	case !status.Answered: // It is starting, or keeps its state elsewhere.
	case status.Blocked != "":
		e.fail(label, "its last pass was skipped: %s", status.Blocked)
	case status.SinceAudit > missedAudits*status.Audit+stallSlack:
		e.fail(label, "PID %d has completed no audit for %s; restart `st2 up`, which stops no agent", pid, human.Duration(status.SinceAudit))
	default:
		e.pass(label)
	}
}

func (e *exam) diskSpace() {
	seen := map[unix.Fsid]bool{}
	for _, dir := range []string{e.scope.Catalog, e.scope.State, e.fleet.PTYRoot} {
		var disk unix.Statfs_t
		if unix.Statfs(dir, &disk) != nil || seen[disk.Fsid] || disk.Blocks == 0 {
			continue
		}
		seen[disk.Fsid] = true
		if free := disk.Bavail * uint64(disk.Bsize); free < lowDiskBytes {
			e.advise("disk space low", "%d MiB are left for %s; free some, since a full disk stops mail and launches", free>>20, dir)
		}
	}
}
