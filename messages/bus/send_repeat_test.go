package bus

import "testing"

func TestOnlyTheFirstSendOfAKeyIsNew(t *testing.T) {
	d := newStreamDisk(t)
	from, to := d.box("/old"), d.box("/new")
	for _, history := range []*Box{&from, nil} {
		for try := range 2 {
			sent, err := to.bus.Send(Message{From: "lead", IdempotencyKey: "k", Body: "x"}, Recipient{ID: "dev", Box: &to}, history)
			if d.ok(err); sent.New != (try == 0) {
				t.Errorf("try %d gives %+v", try, sent)
			}
		}
	}
}
