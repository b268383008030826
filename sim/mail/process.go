package mail

import (
	"context"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

// process is one life of the courier.
type process struct {
	w     *world
	disk  *disk.Process
	actor *courier.Courier
	post  delivery.Post
	born  time.Duration
	// timers counts WakeCourier effects, of which only the last one fires.
	timers int
}

func (w *world) startCourier() {
	w.log("the courier starts")
	p := &process{w: w, disk: w.disk.Process("courier"), born: w.now}
	p.actor = courier.New(courier.Policy{Recheck: 10 * time.Second, Overdue: 3 * time.Minute, SumUpBacklog: w.session.guarded})
	p.post = delivery.Post{Transport: w.budget.around(w.session), Alarm: w.ledger, Locate: func() (bus.Box, error) {
		return w.busOn(p.disk).Agent(w.dir), nil
	}}
	w.courier = p
	w.session.introduce()
	w.tell(messages.CourierWoken{})
}

func (w *world) tell(m messages.Message) {
	if w.courier != nil {
		w.courier.step(m)
	}
}

// survives gives the process a chance to die, and restarts it later if it has.
func (p *process) survives() bool {
	w := p.w
	if w.courier == p && (p.disk.Dead() || w.fault(w.rates.death)) {
		w.log("the courier dies")
		p.disk.Kill()
		w.courier, w.session.queued = nil, nil
		w.after(w.upTo(30*time.Second), w.startCourier)
	}
	return w.courier == p
}

func (p *process) step(m messages.Message) {
	w := p.w
	if w.courier != p {
		return
	}
	w.log("  <- %T%+v", m, m)
	var outcomes []messages.Message
	for _, effect := range p.actor.Step(messages.Instant(w.now-p.born), m) {
		if !p.survives() {
			return
		}
		w.log("  -> %T%+v", effect, effect)
		if outcome := p.perform(effect); outcome != nil {
			outcomes = append(outcomes, outcome)
		}
	}
	if p.disk.Dead() && !p.survives() {
		return
	}
	for _, outcome := range outcomes {
		p.step(outcome)
	}
}

func (p *process) perform(effect messages.Effect) messages.Message {
	w := p.w
	switch e := effect.(type) {
	case messages.WakeCourier:
		p.timers++
		timer := p.timers
		w.after(p.born+time.Duration(e.At)-w.now, func() {
			if timer == p.timers {
				p.step(messages.CourierWoken{})
			}
		})
	case messages.CheckNotice:
		w.ledger.checkedAt = w.now
		p.call(e)
	case messages.SendNotice:
		w.ledger.decidedAt = w.now
		p.call(e)
	case messages.WriteReceipt:
		w.ledger.counted(bus.Name(e.Name))
		return p.post.Perform(context.Background(), effect)
	default:
		return p.post.Perform(context.Background(), effect)
	}
	return nil
}

// call takes time on the way to the session and back, as a transport does.
func (p *process) call(effect messages.Effect) {
	const latency = 200 * time.Millisecond
	p.w.after(p.w.upTo(latency), func() {
		if !p.survives() {
			return
		}
		outcome := p.post.Perform(context.Background(), effect)
		p.w.after(p.w.upTo(latency), func() {
			if p.survives() {
				p.step(outcome)
			}
		})
	})
}
