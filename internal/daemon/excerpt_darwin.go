package daemon

// reportsEveryChange is false, since kqueue keeps no order between folders.
func reportsEveryChange(string) bool { return false }
