package ops

import (
	"regexp"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestTheSessionIsFoundPastEveryFlagThatTakesAValue(t *testing.T) {
	h := testkit.NewHome(t)
	for _, verb := range []string{"attach", "peek", "send"} {
		flags := regexp.MustCompile(`(--[a-z0-9-]+)=[A-Z]`).FindAllStringSubmatch(h.Run("pty", verb, "--help"), -1)
		if len(flags) == 0 {
			t.Errorf("found no flag in the help of pty %s", verb)
		}
		for _, flag := range flags {
			want := 3
			if flag[1] == "--root" || flag[1] == "--remote" { // Those sessions are not the catalog's.
				want = -1
			}
			if got := sessionWord([]string{verb, flag[1], "value", "lead"}); got != want {
				t.Errorf("pty %s %s: the session is word %d, want %d; see ptyValueFlags", verb, flag[1], got, want)
			}
		}
	}
}
