package web

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

const (
	conflict = "status of 409"
)

func button(action string) string { return `[formaction="/do/` + action + `"]` }

func (f *fleet) awaitHeard(name, want string) {
	f.t.Helper()
	testkit.Eventually(f.t, name+" has heard "+want, func() bool { return strings.HasSuffix(f.heard(name), want+"\n") })
}

func onEachDevice(t *testing.T, test func(*testing.T, device)) {
	needChromium(t)
	for _, d := range []device{desktop, phone} {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

func TestAHarnessIsAnsweredAndInterrupted(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		f := newFleet(t)
		f.declarePuppet("dev", "", "")
		f.up()
		f.serve()
		b := logIn(t, f, d, f.link)
		b.see(".calm", "Nothing needs you")

		f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: "make test"})
		b.press(button("approve"))
		f.awaitHeard("dev", "approve make test: ")
		b.see(".calm", "Nothing needs you")

		f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: "make deploy"})
		b.write(".item textarea", "not yet")
		b.press(button("deny"))
		f.awaitHeard("dev", "deny make deploy: not yet")
		b.see(".calm", "Nothing needs you")

		f.cue("dev", cue{Ask: bus.AskQuestion, Detail: "Which port?"})
		b.write(".item textarea", "80")
		f.st2("activity", "dev", "--step", "pondering")
		f.st2("message", "reply", f.st2("ask", "dev", "How far?"), "--as", "dev", "-m", "Half way.")
		b.see(".item", "Half way.")
		b.do(chromedp.KeyEvent("80")) // The change has taken neither the draft nor the focus.
		b.press(button("reply"))
		f.awaitHeard("dev", "reply Which port?: 8080")
		b.until(`document.querySelectorAll(".item").length === 1`)

		b.press(button("done"))
		b.see(".calm", "Nothing needs you")

		f.declare("dev", "codex { prompt \"Work.\"; }") // Only a harness is interrupted. The puppet stays, as drifted.
		f.cue("dev", cue{})
		b.open("/agents/dev")
		b.press(button("interrupt") + ":enabled")
		f.awaitHeard("dev", "interrupt")
		b.see(".subject .state", "idle")
	})
}

func TestAnAgentIsSteered(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		f := newFleet(t)
		f.declare("dev", `restart { attempts 1; mode "fail"; }; command "test -e $HOME/fixed || exit 1; echo started as $$; exec cat"`)
		f.up()
		f.serve()
		b := logIn(t, f, d, f.link)
		b.open("/agents/dev")
		b.see(".subject .state", "parked")
		b.see(".item .state", "fault")
		f.Write("fixed", "")
		b.press(button("unpark"))
		b.see("#screen", "started as")
		launch := element("#screen") + `.textContent.match(/started as \d+/)?.[0]`
		first := b.eval(launch)

		b.press(button("replace"))
		b.press("#confirm[open] [autofocus]")
		b.write("#composer textarea", "Rebase, please.")
		b.press(button("message"))
		b.see("#toast", "Sent to dev")
		if list := f.st2("message", "ls", "dev"); strings.Count(list, "Rebase, please.") != 1 || b.eval(launch) != first {
			t.Errorf("after a declined replacement and a message, the mail is %q and what %s has %s", list, first, b.eval(launch))
		}

		b.press(button("replace"))
		b.press("#confirm[open] .danger")
		b.until(`![undefined, ` + quote(first) + `].includes(` + launch + `)`)
		b.see("#toast", "Replaced dev")

		b.press(button("suspend"))
		b.press("#confirm[open] .danger")
		b.see(".subject .state", "suspended")
		b.until("!" + element(button("replace")))
		b.press(button("resume"))
		b.see(".subject .state", "running")
	})
}

func TestASecondTapOrAnOldTabDoesNothingElse(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declarePuppet("dev", "", "")
	f.up()
	f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Read", Detail: "first"})
	f.serve()
	b := logIn(t, f, phone, f.link)
	b.excuse(conflict)
	b.see(".item", "first")
	f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: "second"})
	b.see(".item", "second")

	// The second tap comes just as the next request has slid under the finger.
	b.eval(`new MutationObserver((_, self) => { self.disconnect(); ` + element(button("approve")) + `.click() }).observe(` + element("#inbox") + `, {childList: true})`)
	b.press(button("approve"))
	b.until(`document.querySelectorAll(".item").length === 1`)
	b.aim(button("approve"))

	// The request changes while the page is cut off.
	b.eval("disconnect()")
	f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: "third"})
	testkit.Eventually(t, "the request has changed", func() bool { return strings.Contains(f.st2("inbox"), "third") })
	b.press(button("approve"))
	b.see("#toast.failed", "No item")
	if heard := f.heard("dev"); heard != "approve first: \n" {
		t.Errorf("the harness has heard %q", heard)
	}
}

func TestASecondTapApprovesNothingThatTheFirstUncovers(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declarePuppet("dev", "", "")
	f.up()
	f.serve()
	b := logIn(t, f, phone, f.link)
	tap := element(button("approve")) + ".click()"
	for name, taps := range map[string]func(){
		"a dialog": func() {
			b.press(button("suspend"))
			b.aim(button("approve"))
			b.eval("(" + element("#confirm [autofocus]") + ".click(), " + tap + ")")
		},
		"a link": func() {
			_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
				Source: `addEventListener("DOMContentLoaded", () => location.pathname.endsWith("/why") && setTimeout(() => ` + tap + `))`,
			})
			f.check(err)
			b.open("/agents/dev/why")
		},
	} {
		f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: name})
		b.open("/agents/dev")
		b.see(".item", name)
		taps()
		b.until(element("#toast") + ".textContent")
		if said := b.eval(element("#toast") + ".textContent"); !strings.Contains(said, "Look again") {
			t.Errorf("after a double tap on %s, the page says %q", name, said)
		}
	}
}

func TestAnOldTabReplacesNoLaterLaunch(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declare("dev", `command "exec cat"`)
	f.up()
	f.serve()
	b := logIn(t, f, desktop, f.link)
	b.excuse(conflict)
	b.open("/agents/dev")
	b.press(button("replace"))
	b.until(element("#confirm") + ".open")
	f.st2("replace", "dev")
	b.press("#confirm[open] .danger")
	b.see("#toast.failed", "Cannot replace dev")
}

func TestAPageRecoversAndSaysWhenItIsStale(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declare("dev", `command "exec cat"`)
	f.up()
	f.serve()
	b := logIn(t, f, desktop, f.link)
	b.excuse("net::ERR_")
	b.open("/agents/dev")
	b.see(".subject .state", "running")
	b.write("#composer textarea", "half a line")

	f.kill(f.server)
	b.until(element("#stale") + ".checkVisibility()")
	b.inspect("stale")
	f.st2("describe", "dev", "Changed meanwhile")
	f.serve()
	b.see(".subject", "Changed meanwhile")
	b.until("!" + element("#stale") + ".checkVisibility()")

	f.kill(f.supervisor)
	b.see("#notices", "No supervisor is running")
	f.up()
	b.until("!" + element(".notice"))

	b.open("/agents/dev/mail")
	b.press(button("message"))
	b.see(".letter", "half a line")

	b.excuse("status of 401")
	f.st2("web", "revoke")
	f.st2("describe", "dev", "Not for this page")
	b.see("h1", "You are not logged in")
	b.inspect("door")
}

func TestAReadOnlyPageOffersNoChange(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declarePuppet("dev", "", "")
	f.up()
	f.cue("dev", cue{Ask: bus.AskPermission, Tool: "Bash", Detail: "make test"})
	f.serve("--read-only")
	b := logIn(t, f, desktop, f.link)
	for _, path := range []string{"/", "/agents/dev"} {
		b.open(path)
		b.see(".item", "make test")
		if b.eval(element("form")) != "null" {
			t.Errorf("%s has a form", path)
		}
	}
}

func TestAnAgentGetsNoLink(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.serve()
	for _, args := range [][]string{{"web", "link"}, {"web", "revoke"}, {"web", "--listen", strings.TrimPrefix(f.origin, "http://")}} {
		cmd := f.Command("st2", append(args, "--host", host)...)
		cmd.Env = append([]string{"ST_AGENT=lab.dev"}, cmd.Env...)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "as an agent") {
			t.Errorf("st2 %v says %q, %v", args, out, err)
		}
	}
	f.kill(f.server)
	if out, err := f.Command("st2", "web", "link", "--host", host).CombinedOutput(); err == nil || !strings.Contains(string(out), "run `st2 web`") {
		t.Errorf("with no server, st2 web link says %q, %v", out, err)
	}
}
