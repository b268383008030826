package delivery

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/place"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func follow(place.Scope, spec.AgentID) func() (bus.Box, error) {
	return func() (bus.Box, error) {
		path := os.Getenv("ST_DECLARATION")
		if path == "" {
			return bus.Box{}, errors.New("cannot find the agent: $ST_DECLARATION is not set")
		}
		return bus.Real().Agent(filepath.Dir(path)), nil
	}
}

type alarm struct {
	scope place.Scope
	agent spec.AgentID
}

func (alarm) Raise(e messages.ReportOverdue) error {
	return errors.New("mail is overdue: " + string(e.Reason))
}

func (alarm) Clear() error { return nil }
