package environ

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// A login's ssh agent dies with it, and a running task's environment cannot be
// changed. So tasks are given a link, and the link is moved.
const (
	sshAgentVar  = "SSH_AUTH_SOCK"
	sshAgentLink = ".ssh-agent"
	// maxSocketPath is what a socket's address holds on every system.
	maxSocketPath = 103
)

// ShareSSHAgent gives the tasks of root the ssh agent of this login. Without
// one, or with a dead one, they keep what they have.
func ShareSSHAgent(root string) {
	link, ours := filepath.Join(root, sshAgentLink), os.Getenv(sshAgentVar)
	offered, err := os.Stat(ours)
	if err != nil || filepath.Base(ours) == sshAgentLink { // A task is no login.
		return
	}
	// Ours may itself lead through the link, which must not become a loop.
	if current, err := os.Stat(link); err != nil || !os.SameFile(current, offered) {
		_ = point(link, ours) // The attach or the replacement matters more.
	}
}

// sshAgentForTask returns the link, if it can serve. A launcher may be older
// than the latest login, so its own agent only takes the place of a dead one.
func sshAgentForTask(root string) (link string, ok bool) {
	link, ours := filepath.Join(root, sshAgentLink), os.Getenv(sshAgentVar)
	if !filepath.IsAbs(link) || len(link) > maxSocketPath {
		return "", false
	}
	if _, err := os.Stat(link); err == nil || ours == "" || ours == link {
		return link, true
	}
	return link, point(link, ours) == nil
}

// point changes a link in one step.
func point(link, target string) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	temp := link + ".tmp." + strconv.Itoa(rand.Int())
	defer os.Remove(temp)
	if err := os.Symlink(target, temp); err != nil {
		return err
	}
	return os.Rename(temp, link)
}
