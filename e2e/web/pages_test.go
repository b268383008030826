package web

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const apiScreen = "\x1b[2m›\x1b[m Add rate limits to the public API\n\n" +
	"\x1b[32m●\x1b[m \x1b[1mEdit\x1b[m internal/limit/bucket.go\n" +
	"  \x1b[48;2;70;30;34m 41 - if b.tokens > 0 {                    \x1b[m\n" +
	"  \x1b[48;2;24;62;40m 41 + if b.refill(now); b.tokens >= cost { \x1b[m\n\n" +
	"\x1b[32m●\x1b[m \x1b[1mRun\x1b[m go test ./internal/...\n" +
	"  \x1b[32mok\x1b[m    shop/internal/limit   0.212s\n  \x1b[32mok\x1b[m    shop/internal/routes  1.048s\n\n" +
	"\x1b[38;5;214m╭──────────────────────────────────────────╮\n│\x1b[m \x1b[1mPush the branch?\x1b[m                         \x1b[38;5;214m│\n" +
	"│\x1b[m \x1b[7m Yes \x1b[m  No                                \x1b[38;5;214m│\n╰──────────────────────────────────────────╯\x1b[m\n"

const bucket = `package limit

// Take reports whether a request may pass.
func (b *Bucket) Take(now time.Time, cost int) bool {
	if b.tokens > 0 {
		b.tokens -= cost
		return true
	}
	return false
}
`

// shop is a team that has worked through a night.
func shop(t *testing.T) *fleet {
	f := newFleet(t)
	f.declarePuppet("lead", "", `description "Plans the work and reviews it"`)
	f.declarePuppet("api", apiScreen, `supervisor "lead"; description "The public API"; workspace "$HOME/shop"`)
	f.checkout("shop", "internal/limit/bucket.go", bucket, strings.Replace(bucket, "b.tokens > 0", "b.refill(now); b.tokens >= cost", 1))
	f.declarePuppet("checkout", "", `supervisor "lead"; description "Cart and payment"`)
	f.declarePuppet("tests", "", `supervisor "checkout"; description "Browser tests"`)
	f.declare("docs", `supervisor "lead"; description "The manual"; desired-state "suspended" reason="Until the API settles"; command "exec cat"`)
	f.pastNight("lab.lead", "lab.api", "lab.checkout", "lab.tests")
	f.up()
	f.st2("job", "add", "Design the limits", "--to", "lead", "--as", "lead")
	f.awaitHolder("1")
	f.st2("job", "done", "1", "--as", "lead", "-m", "A token bucket for each key.")
	f.st2("job", "add", "Add rate limits to the public API", "--to", "api", "--after", "1")
	f.st2("job", "add", "Handle declined cards", "--to", "checkout")
	f.st2("job", "add", "Describe the limits", "--to", "docs", "--after", "2")
	f.st2("job", "add", "Translate the guide", "--role", "writer", "-m", "French first.")
	f.st2("job", "add", "Release 2.4", "--to", "lead", "--after", "2,3,4")
	f.awaitHolder("2")
	f.awaitHolder("3")
	f.cue("lead", cue{Used: 46_000})
	f.cue("tests", cue{Used: 171_000})
	f.cue("api", cue{Used: 118_000, Ask: bus.AskPermission, Tool: "Bash", Detail: "git push origin api/rate-limits"})
	f.cue("checkout", cue{Used: 74_000, Ask: bus.AskQuestion, Detail: "Should a declined card keep the cart for a day, or empty it at once?"})
	f.st2("activity", "lead", "--step", "Reviewing the cart's migration")
	f.st2("activity", "tests", "--step", "Running the payment suite (31 of 48)")
	task := f.st2("message", "send", "api", "--as", "lead", "--subject", "Rate limits", "-m", "Limit each key to 100 requests a minute. Answer 429 with Retry-After.")
	f.st2("message", "reply", task, "--as", "api", "-m", "Done, with a token bucket for each key. The tests pass.")
	f.serve()
	return f
}

// pastNight records eleven hours of turns, and their tokens.
func (f *fleet) pastNight(agents ...spec.AgentID) {
	type past struct {
		at time.Time
		messages.Event
	}
	var events []past
	random, now := rand.New(rand.NewPCG(4, 9)), time.Now()
	for i, id := range agents {
		at := now.Add(-11*time.Hour + time.Duration(i)*25*time.Minute)
		add := func(e messages.Event, least, most int) {
			if e.Agent = id; at.Before(now) {
				events = append(events, past{at, e})
			}
			at = at.Add(time.Duration(least+random.IntN(most-least)) * time.Minute)
		}
		add(messages.Event{Kind: messages.LaunchedEvent, Summary: "was launched"}, 1, 3)
		for turn := 1; at.Before(now); turn++ {
			add(messages.Event{Kind: messages.TurnEvent, State: "active", Summary: "began a turn"}, 12, 70)
			switch (turn + i) % 7 {
			case 3:
				add(messages.Event{Kind: messages.TurnEvent, State: "waiting", Summary: "waits for a person: permission"}, 4, 24)
			case 5:
				add(messages.Event{Kind: messages.TurnEvent, State: "idle", Summary: "ended a turn"}, 10, 11)
				add(messages.Event{Kind: messages.SleptEvent, Summary: "went to sleep"}, 40, 130)
				add(messages.Event{Kind: messages.LaunchedEvent, Summary: "was launched"}, 0, 1)
			case 6:
				add(messages.Event{Kind: messages.FaultEvent, Summary: "exited with code 1"}, 0, 1)
			default:
				add(messages.Event{Kind: messages.TurnEvent, State: "idle", Summary: "ended a turn"}, 6, 45)
			}
		}
	}
	slices.SortStableFunc(events, func(a, b past) int { return a.at.Compare(b.at) })
	root, err := scope.Catalog(f.Catalog)
	f.check(err)
	here := scope.Scope{Catalog: root, State: filepath.Join(f.Dir, "state", "st2")}
	for _, e := range events {
		b := bus.Real()
		b.Now = func() time.Time { return e.at }
		history.Open(b, here).Add(e.Event)
		for reply := range 4 {
			if e.State != "active" {
				break
			}
			b.Now = func() time.Time { return e.at.Add(time.Duration(7*reply) * time.Minute) }
			meter, err := usage.Open(b, here).Meter(e.Agent)
			f.check(err)
			_, err = meter.Add(usage.Reading{Tokens: usage.Tokens{Input: 9000 + random.Int64N(30_000), Cached: 40_000 + random.Int64N(60_000), Output: 4000}})
			f.check(err)
		}
	}
}

func TestEachPageShowsTheFleet(t *testing.T) {
	needChromium(t)
	f := shop(t)
	for _, d := range []device{desktop, phone} {
		t.Run(d.name, func(t *testing.T) {
			b := logIn(t, f, d, f.st2("web", "link"))
			b.see(".item:first-child pre", "git push origin api/rate-limits")
			b.see(".item", "Should a declined card")
			b.see(".row.d2", "85%")
			b.see(".row.d2", "Running the payment suite")
			b.see(".row.d1 .asking", "needs-you")
			b.see(".row.d1", "#2 Add rate limits")
			b.see(".row.d0", "Plans the work")
			b.inspect("home")

			b.press(`.row[href$="lab.api"]`)
			b.see("#screen", "Push the branch?")
			b.until(`[...document.querySelectorAll("#screen span")].some(s => getComputedStyle(s).backgroundColor === "rgb(24, 62, 40)")`)
			b.inspect("screen")

			b.press(`.tabs [href$="mail"]`)
			b.see(".letter:not(.outgoing)", "Limit each key")
			b.see(".letter + .letter.outgoing", "token bucket")
			b.inspect("mail")

			b.press(`.tabs [href$="diff"]`)
			b.see(".patch .added", "b.refill(now)")
			b.see(".work", "1 ahead of main")
			b.inspect("diff")

			b.press(`.tabs [href$="why"]`)
			b.see(".why", "lab.api is needs-you")
			b.see(".events", "got mail from")
			b.inspect("why")

			b.press(`nav [href="/jobs"]`)
			b.see(`[aria-label="Waiting"] #job-6 .need.busy`, "after #3 Handle declined cards")
			b.see(`[aria-label="Ready"]`, "for any writer")
			b.see(`[aria-label="Ended"]`, "A token bucket for each key.")
			b.inspect("jobs")

			b.press(`nav [href="/night"]`)
			b.until(`document.querySelectorAll("a.lane").length === 5 && ["path.busy", "path.asking", "path.well", "path.asleep", "circle"].every(s => document.querySelector("a.lane " + s))`)
			b.see("#tokens title", "cached")
			b.inspect("night")
		})
	}
}

func TestThePagesWorkByKeyboard(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declare("one", `command "exec cat"`)
	f.declare("two", `command "exec cat"`)
	f.serve()
	b := logIn(t, f, desktop, f.link)
	b.see("#notices", "No supervisor is running")
	b.write("#theme", "\r")
	b.until(`localStorage.theme && document.documentElement.dataset.theme === localStorage.theme`)
	b.write("#theme", "/\btwo\t\r") // The driver types the slash even though the page has taken it.
	b.see("h1", "two")
	b.aim("#suspend")
	b.write("#suspend", "\r")
	b.until(`document.querySelector("#confirm").open`)
	b.write("#confirm .danger", "\r")
	b.see(".subject .state", "suspended")
}

func TestAgentsTextStaysText(t *testing.T) {
	needChromium(t)
	const markup = `</textarea></pre>"'><img class=planted src=/static/icon.svg><a class=planted href=javascript:1>x</a>`
	const escapes = "\x1b]8;;javascript:1\a\x1b[31m\u202e"
	f := newFleet(t)
	f.declarePuppet("odd", markup+"\x1b]8;;javascript:1\alink\x1b]8;;\a\x1b]0;"+markup+"\a", `description #"`+markup+`"#; name #"`+markup+`"#; workspace "$HOME/work"`)
	f.checkout("work", markup, "", markup+escapes)
	f.declare("broken", `restart { attempts 1; mode "fail"; }; argv "sh" "-c" #"echo "$0"; exit 1"# #"`+markup+`"#`)
	f.up()
	f.cue("odd", cue{Ask: bus.AskPermission, Tool: markup, Detail: markup + escapes})
	f.st2("job", "add", markup, "--to", "odd", "-m", markup+escapes)
	f.st2("activity", "broken", "--step", markup)
	f.st2("message", "send", "odd", "--as", markup, "--subject", markup, "-m", markup+escapes)
	f.serve()
	b := logIn(t, f, phone, f.link)
	b.see(".item:has(.urgent)", markup[:70])
	for _, page := range []struct{ path, where, text string }{
		{"/", ".item pre", markup + "<U+001B>]8;;javascript:1<U+0007><U+001B>[31m<U+202E>"},
		{"/", ".row small", markup},
		{"/agents/odd", "#screen", markup[:70]},
		{"/agents/odd/mail", ".letter p", markup + "<U+001B>]8;;javascript:1<U+0007><U+001B>[31m<U+202E>"},
		{"/agents/odd/diff", ".added", markup + "<U+001B>"},
		{"/jobs", ".job p", markup + "<U+001B>"},
		{"/agents/odd/why", ".events", markup},
		{"/agents/broken/why", ".why", markup[:70]},
	} {
		b.open(page.path)
		b.see(page.where, page.text)
		if b.eval(element(`.planted, [href^="javascript"]`)) != "null" || strings.ContainsAny(b.eval("document.body.textContent"), "\x1b\a\u202e") {
			t.Errorf("%s has obeyed an agent's text", page.path)
		}
		b.inspect("odd")
	}
}

func TestAScreenIsLiveAndLookingIsNoAttach(t *testing.T) {
	needChromium(t)
	f := newFleet(t)
	f.declare("shell", `command "echo ready; while read line; do stty size; done"`)
	f.up()
	f.serve()
	b := logIn(t, f, phone, f.link)
	b.open("/agents/shell")
	b.see("#screen", "ready")
	size := strings.Fields(b.eval(element("figcaption span + span") + ".textContent"))
	f.Run("st2", "pty", "send", "lab.shell", "--seq", "key:return")
	b.see("#screen", size[2]+" "+size[0])
	if stats := f.Run("st2", "pty", "stats", "--json", "lab.shell"); !strings.Contains(strings.ReplaceAll(stats, " ", ""), `"attached":0`) || size[0] != "80" {
		t.Errorf("the terminal is %v, with %s", size, stats)
	}
}
