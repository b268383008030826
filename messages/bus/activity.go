package bus

import (
	"fmt"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// Activity is what an agent says that it is doing. No heartbeat renews it.
type Activity struct {
	Status    string `json:"status"`
	Plan      string `json:"plan"`
	Step      string `json:"step"`
	UpdatedAt Millis `json:"updatedAt"`
}

type activityFile struct {
	Schema string `json:"schema"`
	Activity
}

// ActivityStaleAfter is the age at which an activity is doubted.
const ActivityStaleAfter = time.Hour

const (
	activityName     = "activity.json"
	maxActivityBytes = 32 << 10
)

// Activity returns the declared activity, if there is one.
func (b Box) Activity() (Activity, bool) {
	file, err := readRecord[activityFile](b, b.path(activityName))
	return file.Activity, err == nil
}

// Stale reports that a may no longer be true.
func (a Activity) Stale(now time.Time, p Presence) bool {
	return p == Unknown || p == Offline || now.Sub(a.UpdatedAt.Time()) >= ActivityStaleAfter
}

// UpdateActivity applies change to the declared activity and stamps it.
func (b Box) UpdateActivity(change func(*Activity)) error {
	err := b.locked(func() error {
		a, _ := b.Activity()
		change(&a)
		if len(a.Status)+len(a.Plan)+len(a.Step) > maxActivityBytes {
			return fmt.Errorf("it is longer than %d KiB: keep the details in the context", maxActivityBytes>>10)
		}
		a.UpdatedAt = b.now()
		return b.put(fsys.Replace, b.path(activityName), encodeRecord(activityFile{"st2.activity.v1", a}), contextStyle)
	})
	if err != nil {
		return fmt.Errorf("cannot write the activity: %w", err)
	}
	return nil
}

// ClearActivity withdraws the declared activity.
func (b Box) ClearActivity() error { return fsys.Discard(b.bus.FS, b.path(activityName)) }
