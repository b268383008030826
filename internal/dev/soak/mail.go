//go:build linux

package soak

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// letter is one message that the soak has sent, or is still trying to.
type letter struct {
	token             string
	from, to          *agent
	accepted, handled bool
	waited            int
	// event means that it goes through a stream, and troubled that a try was killed or met a full disk.
	event, troubled bool
	// name is its file's, once the audit has found that.
	name string
}

var tokenPattern = regexp.MustCompile(`token-\d+-end`)

// tokenIn returns nothing for st2's own mail.
func tokenIn(message []byte) string { return string(tokenPattern.Find(message)) }

var slotPattern = regexp.MustCompile(`event-id: "?(\d{4}-[\dT:-]+Z)`)

// slotIn returns the time of a schedule's message, and nothing for any other.
func slotIn(message []byte) string {
	if m := slotPattern.FindSubmatch(message); m != nil {
		return string(m[1])
	}
	return ""
}

// ledger accounts for every message and every notice.
type ledger struct {
	letters map[string]*letter
	notices map[string]bool
}

func (l *ledger) write(from, to *agent) *letter {
	m := &letter{token: fmt.Sprintf("token-%d-end", len(l.letters)), from: from, to: to}
	l.letters[m.token] = m
	return m
}

func (l *ledger) noticed(a *agent, line string) error {
	if line == backlogNotice {
		if a.backlogs--; a.backlogs < -unseenLaunches {
			return fmt.Errorf("repeated notice: %s was told of its unread mail more often than it was launched", a.name)
		}
		return nil
	}
	id := noticeID(line)
	switch {
	case id == "":
		return fmt.Errorf("garbled notice: %s read %q", a.name, line)
	case l.notices[a.name+id]:
		return fmt.Errorf("repeated notice: %s read %q again", a.name, line)
	}
	l.notices[a.name+id] = true
	return nil
}

// unseenLaunches allows for a companion that speaks before a scan has found it.
const unseenLaunches = 1

func (l *ledger) handled(a *agent, token string) error {
	m := l.letters[token]
	switch {
	case m == nil:
	case m.to != a:
		return fmt.Errorf("lost message: %s, for %s, reached %s", token, m.to.name, a.name)
	default:
		m.handled = true
	}
	return nil
}

// age fails when a running agent is left with mail that it was never told about.
func (l *ledger) age(fair bool, patience int) (err error) {
	for _, m := range l.letters {
		if fair && m.accepted && !m.handled && !m.to.suspended && (m.to.steady > 0 || m.to.sleeps) {
			if m.waited++; m.waited > patience {
				err = errors.Join(err, fmt.Errorf("lost message: %s never got %s, or its notice", m.to.name, m.token))
			}
		}
	}
	return err
}

// audit reads the mailboxes at the end. It counts the messages that are still
// unread, st2's own included, but for slots, which never stop.
func (c *checker) audit() (unread int, err error) {
	names := map[string]string{}
	for _, a := range slices.Concat(c.agents, c.sleepers) {
		slots := 0
		// Mail moves from the first folder to the second, so it is seen at least once.
		for _, box := range []string{"inbox", "archive"} {
			paths, _ := filepath.Glob(filepath.Join(c.folder(a), "resources", box, "*.md"))
			for _, path := range paths {
				data, _ := os.ReadFile(path)
				if slotIn(data) != "" && box == "archive" {
					slots++
				} else if slotIn(data) == "" && box == "inbox" {
					unread++
				}
				token, name := tokenIn(data), filepath.Base(path)
				if earlier := names[token]; token != "" && earlier != "" && earlier != name {
					err = errors.Join(err, fmt.Errorf("repeated message: %s is both %s and %s", token, earlier, name))
				}
				names[token] = name
			}
		}
		if slots > keptSlots {
			err = errors.Join(err, fmt.Errorf("leak: %s has %d slots in its archive", a.name, slots))
		}
	}
	for token, m := range c.mail.letters {
		if m.name = names[token]; !m.handled {
			unread++
		} else if names[token] == "" {
			err = errors.Join(err, fmt.Errorf("lost message: %s is not in the mailbox of %s", token, m.to.name))
		}
	}
	return unread, err
}
