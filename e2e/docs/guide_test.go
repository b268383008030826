package docs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

// step is a command of a console block, and some of what it prints.
type step struct {
	command string
	shown   []*regexp.Regexp
}

func steps(page string) (all []step) {
	loosely := strings.NewReplacer("…", ".*", " ", " +")
	inside := false
	for line := range strings.SplitSeq(page, "\n") {
		switch command, typed := strings.CutPrefix(line, "$ "); {
		case strings.HasPrefix(line, "```"):
			inside = line == "```console"
		case inside && typed:
			all = append(all, step{command: command})
		case inside:
			last, words := &all[len(all)-1], strings.Join(strings.Fields(line), " ")
			last.shown = append(last.shown, regexp.MustCompile(loosely.Replace(regexp.QuoteMeta(words))))
		}
	}
	return all
}

func TestTheFirstFleetGuideWorksAsWritten(t *testing.T) {
	all := steps(read(t, "first-fleet.md"))
	if len(all) == 0 {
		t.Fatal("the guide has no console block")
	}
	home, exports := testkit.NewHome(t), ""
	for _, s := range all {
		if strings.HasPrefix(s.command, "export ") {
			exports += s.command + "\n"
		}
		// A reader is slower than st2, so a command is repeated until it prints what is shown.
		testkit.Eventually(t, "`"+s.command+"` prints what the guide shows", func() bool {
			out, err := home.Command("sh", "-c", exports+s.command).CombinedOutput()
			if err != nil && s.shown == nil {
				t.Fatalf("%s: %v\n%s", s.command, err, out)
			}
			for _, line := range s.shown {
				if !line.Match(out) {
					return false
				}
			}
			return err == nil
		})
	}
	testkit.Eventually(t, "nothing is left running", func() bool { return len(home.Processes()) == 0 })
}
