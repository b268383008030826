package fsys

// ReportsEveryChange is false, since kqueue keeps no order between folders.
func ReportsEveryChange(string) bool { return false }
