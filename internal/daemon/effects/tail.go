package effects

import (
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// tailLines is how much of a task's output goes into a fault.
const tailLines = 40

// PlainText removes from a task's output whatever a terminal would act on.
func PlainText(output string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(output))
}

// Tail returns a task's last output as plain text, without its secrets.
func (p *Performer) Tail(gen messages.Generation, t messages.Target) string {
	output, origin := "", p.recall(gen.Task).record.Origin
	if gen.Kind == spec.PTY {
		note, _, _ := p.Records.Terminal(gen.Task) // Without it, the files are asked.
		output, origin = p.current().terminals.Tail(gen.Task), note.Origin
	} else {
		output = p.Kernel.Tail(LogPath(p.Scope.Catalog, gen.Task))
	}
	if output = PlainText(output); output == "" {
		return ""
	}
	secrets, known := p.declaredSecrets(gen, t)
	if origin.Secrets != nil {
		secrets = append(secrets, origin.Secrets.Find(output)...)
	} else if !known {
		return "[output withheld: an env-file has changed since the launch, so its values cannot be masked]"
	}
	lines := strings.Split(strings.TrimRight(secrets.Mask(output), "\n"), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}

// declaredSecrets reads a task's env files, and says whether gen saw them as they are.
func (p *Performer) declaredSecrets(gen messages.Generation, t messages.Target) (secrets proc.Secrets, same bool) {
	if len(t.Task.EnvFiles) == 0 {
		return nil, true
	}
	launch, err := p.Lower(t)
	if err == nil {
		secrets, err = p.Kernel.Secrets(launch.EnvFiles)
	}
	launched, _ := time.Parse(records.TimeLayout, gen.CreatedAt) // If unknown, every file is newer.
	for _, path := range launch.EnvFiles {
		if info, err := p.fs.Stat(path); err != nil || info.Changed > launched.Add(time.Millisecond).UnixNano() {
			return secrets, false
		}
	}
	return secrets, err == nil
}

// digest remembers a launch's secrets, which may be rotated while it runs.
func (p *Performer) digest(l spec.Launch) *records.Digest {
	if len(l.EnvFiles) == 0 {
		return nil
	}
	secrets, err := p.Kernel.Secrets(l.EnvFiles)
	if err != nil {
		return nil // The launch fails too, and says why.
	}
	return records.NewDigest(secrets)
}
