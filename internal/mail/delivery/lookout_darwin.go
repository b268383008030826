package delivery

import "os"

// lookout watches nothing on macOS, where couriers poll.
type lookout struct{ changed chan os.Signal }

func newLookout(folderEvents, func()) *lookout { return &lookout{} }

func (*lookout) watch(_, _ string) bool { return false }

func (*lookout) forget() {}

func (*lookout) close() {}
