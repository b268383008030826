package drivers

import (
	"path/filepath"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestALoggedOutFleetIsOneItem(t *testing.T) {
	r := newRig(t, spec.Claude)
	root, err := filepath.EvalSymlinks(r.Catalog)
	r.check(err)
	at := scope.Scope{Catalog: root, Host: "lab", State: r.path("state", "st2")}
	for _, id := range []spec.AgentID{"lead", "worker"} {
		_, _, err := faults.Open(bus.Real(), at).Raise(faults.Subject(at, id, spec.RuntimeID(id)).Fault(messages.LoggedOutKind, string(id), "401"))
		r.check(err)
	}
	r.Run("st2", "up", "--once", "--host", "lab")
	item := r.awaitItems(1)[0]
	r.contains(item.Summary, "log in", "2 agents", "lead", "worker")
	r.awaitFaults(0)
	r.Run("st2", "inbox", "done", string(item.ID), "--host", "lab")
	r.awaitItems(0)
}
