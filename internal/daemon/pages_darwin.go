package daemon

// unmapStartUp does nothing here: macOS does not count a program's clean pages against it.
func unmapStartUp() {}
