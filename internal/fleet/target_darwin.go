package fleet

func resourceTarget(pid int) ResourceTarget {
	return ResourceTarget{Type: "darwinProcessTree", RootPID: pid}
}
