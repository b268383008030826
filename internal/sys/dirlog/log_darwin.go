package dirlog

// Log is never whole, since kqueue names no file.
type Log struct{}

// Since knows nothing.
func (*Log) Since(string, Cursor) Changes { return Changes{} }

// Close has nothing to free.
func (*Log) Close() {}
