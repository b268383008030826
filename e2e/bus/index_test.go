package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/mail/index"
	"github.com/st2/st2/internal/sys/scope"
)

func TestOldMailIsFoundWithOrWithoutItsIndex(t *testing.T) {
	t.Parallel()
	h := testkit.NewHome(t)
	st2 := func(args ...string) string { return h.Run("st2", append(args, "--host", "box")...) }
	nameOf := func(n int) string { return fmt.Sprintf("%d-%06d.md", 1790000000000+n, n) }
	drop := func(folder string, n, parent int) {
		suffix := map[string]string{"sent": ".sent"}[folder]
		h.Write("cat/agents/box/dev/resources/"+folder+"/"+nameOf(n)+suffix, "---\nfrom: x\nin-reply-to: "+nameOf(parent)+"\n---\nHello\n")
	}
	h.Write("cat/agents/box/dev/agent.kdl", `agent "dev" { desired-state "suspended" reason="Later"; command "cat"; }`)
	for n := 100; n < 700; n++ {
		drop("archive", n, 0)
		drop("sent", 1000+n, 0)
	}
	root, _ := scope.Catalog(h.Catalog)
	at := scope.Scope{Catalog: root, Host: "box", State: filepath.Join(h.Dir, "state", "st2")}
	if err := h.Command("st2", "up", "--host", "box").Start(); err != nil {
		t.Fatal(err)
	}
	watch := control.Request{Op: control.Arrivals, Folder: root + "/agents/box/dev/resources/inbox"}
	h.Write("cat/agents/box/dev/resources/inbox/note", "")
	testkit.Eventually(t, "the supervisor answers", func() bool {
		reply, err := control.Ask(at, watch, control.Prompt)
		watch.From = reply.Arrived.Next
		return err == nil
	})

	answers := func() []string {
		return []string{st2("message", "thread", "000100", "--tree"), st2("message", "sent", "dev", "--since", "1790000001698")}
	}
	// Each reply is dated before the message that it answers.
	for n, folder := range []string{"archive", "sent", "archive", "sent", "inbox"} {
		drop(folder, 99-n, 100-n)
		if thread := answers()[0]; strings.Count(thread, "\n") != n+2 {
			t.Fatalf("with a reply in the %s, the thread is\n%s", folder, thread)
		}
	}
	drop("sent", 2000, 0)
	indexed := answers()
	kept, _ := os.ReadDir(index.Dir(at))
	if err := os.RemoveAll(index.Dir(at)); err != nil || len(kept) == 0 {
		t.Fatalf("there is no index to delete: %v", err)
	}
	if fresh := answers(); !slices.Equal(indexed, fresh) || !strings.HasPrefix(fresh[1], "# 2 sent messages") {
		t.Errorf("with the index: %q\nwithout: %q", indexed, fresh)
	}
	reply, err := control.Ask(at, watch, control.Prompt)
	if runtime.GOOS == "linux" && (err != nil || !reply.Arrived.Whole || !slices.Contains(reply.Arrived.Names, nameOf(95))) {
		t.Errorf("the supervisor has seen %+v, %v", reply.Arrived, err)
	}
}
