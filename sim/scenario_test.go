package sim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

var update = flag.Bool("update", false, "rewrite the transcripts of the scenarios")

// beat is the time that a line of commands is given to take effect.
const beat = 100 * time.Millisecond

// TestScenarios plays each file in scenarios/. Its lines that start with "> "
// are commands, and the indented ones are what must follow from them.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("scenarios/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	system := actors.NewSystem()
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := &scenario{t: t, system: system}
			s.playFile(string(want))
			if *update {
				err = os.WriteFile(path, []byte(s.out.String()), 0o644)
			} else if diff := cmp.Diff(string(want), s.out.String()); diff != "" {
				t.Errorf("the transcript differs (-want +got); if rightly, run go test ./sim -run Scenarios -update\n%s", diff)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

type scenario struct {
	*run
	t        *testing.T
	system   *actors.System
	out      strings.Builder
	conducts map[spec.RuntimeID]machine.Conduct
	// passes adds each pass to the transcript.
	passes bool
	// tally, if set, counts the processes' facts in place of printing them.
	tally map[string]int
}

func (s *scenario) playFile(text string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		s.out.WriteString(line)
		commands, ok := strings.CutPrefix(line, "> ")
		if !ok {
			continue
		}
		if words := strings.Fields(commands); words[0] == "machine" {
			s.newMachine(s.options(words[1:]))
			continue
		}
		violation := s.play(func() {
			var words []string
			for command := range strings.SplitSeq(commands, ";") {
				words = strings.Fields(command)
				s.do(words[0], words[1:])
			}
			if words[0] != "wait" {
				s.wait(beat)
			}
		})
		for _, name := range slices.Sorted(maps.Keys(s.tally)) {
			fmt.Fprintf(&s.out, "%10s  %d times: %s\n", "", s.tally[name], name)
		}
		if clear(s.tally); violation != nil {
			s.t.Fatalf("%s%v", s.out.String(), violation)
		}
	}
}

func (s *scenario) newMachine(o options) {
	settings := fact.Settings{EscalateAfter: o.duration("escalate-after", 10*time.Minute), MaxStarting: o.number("max-starting", 2)}
	settings.StuckAfter, settings.ArchiveAfter, settings.Profiles = o.duration("stuck-after", 0), o.duration("archive-after", 0), o.has("profiles")
	settings.MaxAwake = o.number("max-awake", 0)
	s.run = newRun(timeline.New(0), Fleet{Host: word(o, "host", localHost), Settings: settings},
		machine.Config{System: s.system, Audit: actors.DefaultAudit, Foreign: o.has("foreign"), Scopes: o.has("scopes")})
	s.conducts, s.passes, s.tally = map[spec.RuntimeID]machine.Conduct{}, o.has("show-passes"), nil
	if o.has("tally") {
		s.tally = map[string]int{}
	}
	s.host.Conduct = func(id spec.RuntimeID) machine.Conduct { return s.conducts[id] }
	s.listeners = append(s.listeners, s.transcribe)
	o.done()
}

func (s *scenario) transcribe(f fact.Fact) {
	switch f := f.(type) {
	case fact.Heard, fact.Performed, fact.Answered, fact.Wrote, fact.Stored, fact.Emptied, fact.Failed,
		fact.Declared, fact.UnparkAsked, fact.ReplaceAsked, fact.Held, fact.Recorded,
		fact.JobsFound, fact.JobLetter, fact.JobSpoken:
		return
	case fact.Provided:
		if f.Stage == fact.Scripted {
			return
		}
	case fact.Asked:
		if open, ok := f.Effect.(messages.OpenPass); ok && s.passes {
			s.print(map[bool]string{true: "a full pass", false: "a targeted pass"}[open.Full])
		}
		return
	case fact.Launched, fact.Exited, fact.Parked, fact.Said:
		if s.tally != nil {
			s.tally[fact.NameOf(f)]++
			return
		}
	}
	s.print(f.String())
}

func (s *scenario) print(line string) {
	// The state folder's name is a hash that tells a reader nothing.
	if before, after, ok := strings.Cut(line, "/state/supervisors/"); ok {
		_, after, _ = strings.Cut(after, "/")
		line = before + "…/" + after
	}
	fmt.Fprintf(&s.out, "%10.3f  %s\n", s.host.Now().Seconds(), line)
}
