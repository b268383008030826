package mailroom

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

func TestAnAnswerIsFoundWhateverItsSendersClockSays(t *testing.T) {
	for _, c := range []struct {
		host   spec.Host
		behind time.Duration
	}{{"here", 0}, {"here", 24 * time.Hour}, {"there", 24 * time.Hour}} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, "agent.kdl"), []byte(`agent "a" { id "a"; host "`+c.host+`"; command "x"; }`), 0o600); err != nil {
			t.Fatal(err)
		}
		r := Room{&directory.Directory{Scope: scope.Scope{Catalog: root, Host: "here", State: t.TempDir()}, Bus: bus.Real()}}
		asked, err := r.ByID("a")
		if err != nil {
			t.Fatal(err)
		}
		question, slow := r.Bus.NewName(), bus.Real()
		slow.Now = func() time.Time { return time.Now().Add(-c.behind) }
		if _, err := slow.Send(bus.Message{InReplyTo: question, Body: "yes"}, bus.Recipient{ID: bus.Operator}, &asked.Box); err != nil {
			t.Fatal(err)
		}
		oneLook, cancel := context.WithCancel(t.Context())
		cancel()
		if answer, err := r.AwaitAnswer(oneLook, asked, question); err != nil || answer.Body != "yes\n" {
			t.Errorf("%+v: got %q, %v", c, answer.Body, err)
		}
	}
}
