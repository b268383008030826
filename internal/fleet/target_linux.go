package fleet

import "github.com/st2/st2/internal/sys/proc"

func resourceTarget(pid int) ResourceTarget {
	path, err := proc.Cgroup(pid)
	if err != nil {
		return unavailable("cgroupV2Unavailable")
	}
	return ResourceTarget{Type: "linuxCgroupV2", Path: path}
}
