package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// RelayFault tells somebody of the episode in the input, as a resident supervisor would.
func RelayFault(ctx context.Context, scope scope.Scope, in io.Reader) error {
	var e messages.Episode
	if err := json.NewDecoder(in).Decode(&e); err != nil {
		return fmt.Errorf("cannot read the fault: %w", err)
	}
	return daemon.Relay(ctx, scope, e)
}

// PageOperator performs the page in the input, and writes its outcome.
func PageOperator(scope scope.Scope, in io.Reader, out io.Writer) error {
	var request messages.FileEpisodes
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("cannot read the page: %w", err)
	}
	return json.NewEncoder(out).Encode(faults.PageHere(scope, request))
}
