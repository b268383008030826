package drivers

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

// extension plays the part of the hook set's extension.
type extension struct {
	*rig
	conn   net.Conn
	orders *json.Decoder
	// restored is what the conversation was given at its start.
	restored string
}

type piOrder struct {
	Message struct {
		Content string
		Details struct{ Name bus.Name }
	}
	WhenIdle, WhenBusy struct {
		TriggerTurn bool
		DeliverAs   string
	}
	Restored bool
	Call     struct {
		Serial int
		Method string
		Args   json.RawMessage
	}
}

// load opens a conversation that holds the given notices.
func (r *rig) load(notices ...bus.Name) *extension {
	r.t.Helper()
	conn, err := net.Dial("unix", r.do(`printf %s "$ST_DRIVER"`))
	r.check(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	r.check(conn.SetDeadline(time.Now().Add(testkit.Patience)))
	e := &extension{rig: r, conn: conn, orders: json.NewDecoder(conn)}
	held, _ := json.Marshal(notices)
	fmt.Fprintf(conn, `{"hook": "pi-channel", "owner": %d}`, os.Getpid())
	r.Write("session.jsonl", "")
	e.emit("session_start", fmt.Sprintf(`, "file": %q, "notices": %s`, r.path("session.jsonl"), held))
	for order := (piOrder{}); !order.Restored; e.restored += order.Message.Content {
		if order = e.next(); order.WhenIdle.TriggerTurn {
			r.t.Fatalf("%+v would start a turn before the first prompt", order)
		}
	}
	return e
}

func (e *extension) emit(event, fields string) {
	fmt.Fprintf(e.conn, "{\"event\": %q %s}\n", event, fields)
}

func (e *extension) next() (order piOrder) {
	e.t.Helper()
	e.check(e.orders.Decode(&order))
	return order
}

// turn plays one that ends with an assistant message.
func (e *extension) turn(fields string) {
	e.emit("agent_start", "")
	e.emit("message_end", `, "role": "assistant"`+fields)
	e.emit("agent_end", "")
	if e.harness == spec.Pi {
		e.emit("agent_settled", "")
	}
}

func forPiAndOMP(t *testing.T, test func(r *rig)) {
	t.Parallel()
	for _, harness := range []spec.Driver{spec.Pi, spec.OMP} {
		t.Run(string(harness), func(t *testing.T) { test(newRig(t, harness)) })
	}
}

func TestPiMailDroppedByEscIsSentAgain(t *testing.T) {
	forPiAndOMP(t, func(r *rig) {
		argv := r.start(firstPrompt)
		r.contains(r.read(argv[1]), "sendMessage")
		e := r.load()
		name := r.send("one")
		r.awaitMail(name, bus.Held) // The first prompt has not begun.
		e.emit("agent_start", "")
		order := e.next()
		busy := map[spec.Driver]string{spec.Pi: "steer", spec.OMP: "aside"}[r.harness]
		if order.Message.Details.Name != name || !order.WhenIdle.TriggerTurn || order.WhenBusy.DeliverAs != busy {
			r.t.Fatalf("the extension got %+v", order)
		}
		e.turn(`, "stopReason": "aborted"`)
		r.contains(e.next().Message.Content, name.ID())
		e.emit("message_end", `, "role": "custom", "notice": "`+string(name)+`"`)
		r.awaitMail(name, bus.Delivered)
	})
}

func TestPiResumesWithItsWholeContextAndNoRepeat(t *testing.T) {
	forPiAndOMP(t, func(r *rig) {
		r.start(firstPrompt)
		e := r.load()
		e.turn(`, "stopReason": "stop"`)
		taken := r.send("taken")
		e.next()
		context := r.saveLargeContext()
		r.crash()

		argv := r.start(firstPrompt)
		if !slices.Contains(argv, r.path("session.jsonl")) || slices.Contains(argv, firstPrompt) {
			r.t.Fatalf("the harness got %q", argv)
		}
		e = r.load(taken)
		r.contains(e.restored, context, ritual)
		e.turn(`, "stopReason": "stop"`)
		later := r.send("later")
		r.contains(e.next().Message.Content, later.ID())
		r.awaitMail(taken, bus.Delivered)

		r.crash()
		r.check(os.Remove(r.path("session.jsonl")))
		if argv := r.start(firstPrompt); slices.Contains(argv, "--session") || !slices.Contains(argv, firstPrompt) {
			r.t.Fatalf("with its file gone, the harness got %q", argv)
		}
	})
}

func TestPiFailsOnlyAfterItsLastRetry(t *testing.T) {
	forPiAndOMP(t, func(r *rig) {
		r.start(firstPrompt)
		e := r.load()
		e.emit("agent_start", "")
		e.emit("message_end", `, "role": "assistant", "stopReason": "error", "error": "500 overloaded"`)
		e.emit("agent_end", `, "willContinue": true`)
		e.turn(`, "stopReason": "stop"`)
		r.awaitState(bus.HarnessIdle, bus.AskNone)
		r.awaitFaults(0)

		e.turn(`, "stopReason": "error", "error": "429 slow down"`)
		r.awaitState(bus.HarnessRateLimited, bus.AskNone)
		if fault := r.awaitFaults(1)[0]; !strings.Contains(fault.Body, "429 slow down") || !strings.Contains(fault.Body, "nudge") {
			r.t.Fatalf("the fault is %+v", fault)
		}
		name := r.send("held")
		r.awaitMail(name, bus.Held)
		e.turn(`, "stopReason": "stop"`) // A person's prompt works.
		r.contains(e.next().Message.Content, name.ID())

		e.emit("tool_approval_requested", "")
		r.awaitState(bus.HarnessActive, bus.AskPermission)
	})
}
