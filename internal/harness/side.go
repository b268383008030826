package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/st2/st2/internal/proc"
)

// Side starts a process that the harness cannot do without, and returns a
// channel that is closed when it ends. It prints to name.log in Dir. Its group
// ends with ctx or with the driver; should it end first, so does the harness.
func (s *Session) Side(ctx context.Context, name string, command Command) (<-chan struct{}, error) {
	log, err := os.OpenFile(filepath.Join(s.Dir, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", name, err)
	}
	defer log.Close()
	group, err := proc.Bind(proc.Command{Argv: command.Argv, Env: append(s.Environ(), command.Env...), Stdout: log, Stderr: log})
	if err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", name, err)
	}
	s.Go(func() error {
		defer group.Close()
		select {
		case <-ctx.Done():
			return nil
		case <-group.Done():
			return fmt.Errorf("the %s has ended (%w): see %s", name, cmp.Or(group.Wait().Err(), errors.New("exit status 0")), log.Name())
		}
	})
	return group.Done(), nil
}
