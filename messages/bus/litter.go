package bus

import "github.com/st2/st2/internal/sys/fsys"

// DropAbandoned deletes the temporaries that killed writers have left in the box.
func (b Box) DropAbandoned() {
	drop := func(s style, folders ...string) {
		for _, folder := range folders {
			fsys.DropAbandoned(b.bus.FS, folder, s.temp, b.bus.Now(), nil)
		}
	}
	drop(liveStyle, b.dir, b.state)
	drop(contextStyle, b.path("context"))
	drop(messageStyle, b.Folder(Inbox), b.path("receipts"), b.path(sentFolder), b.keysFolder())
	streams, _ := b.bus.FS.ReadDir(b.path(streamsFolder)) // Or the next call does.
	for _, e := range streams {
		drop(messageStyle, b.path(streamsFolder, e.Name))
	}
}
