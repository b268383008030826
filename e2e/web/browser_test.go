package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/st2/st2/internal/dev/testkit"
)

// shotsVariable names a folder that gets a picture of each page.
const shotsVariable = "ST2_TEST_SHOTS"

type device struct {
	name          string
	width, height int64
	touch         bool
}

var desktop, phone = device{"desktop", 1200, 860, false}, device{"phone", 360, 740, true}

// ownPages are those in which Chromium draws each window's toolbar. They cost as much as all of ours.
const ownPages = "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI"

var closeBrowser = func() {}

// browser is one Chromium for the package, with a new profile.
var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-features", ownPages),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Getuid() == 0))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	closeBrowser = func() {
		cancel()
		free()
	}
	return ctx, chromedp.Do(ctx)
})

// tab is a window on one fleet's page. Any error on its console fails the test.
type tab struct {
	t      *testing.T
	ctx    context.Context
	device device
	fleet  *fleet

	mu sync.Mutex
	// excused is part of the network errors that the test provokes.
	excused []string
}

// needChromium also lets the test run beside the others, each in a window of its own.
func needChromium(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("chromium is not installed")
	}
}

// logIn opens the fleet's link, and waits until the home page is live.
func logIn(t *testing.T, f *fleet, d device, link string) *tab {
	t.Helper()
	parent, err := browser()
	f.check(err)
	ctx, cancel := chromedp.NewContext(parent, chromedp.WithNewWindow(true))
	f.check(chromedp.Do(ctx))
	b, console, done := &tab{t: t, ctx: ctx, device: d, fleet: f}, chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range console {
			if err != nil {
				return
			}
			b.complain(m)
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-done
	})
	var options []chromedp.EmulateViewportOption
	if d.touch {
		options = append(options, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	b.do(chromedp.EmulateViewport(d.width, d.height, options...))
	b.eval("location.href = " + quote(link))
	b.until(`location.pathname === "/" && document.body.dataset.live === "live"`)
	return b
}

func (b *tab) complain(m chromedp.ConsoleMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Source != "network" || !slices.ContainsFunc(b.excused, func(part string) bool { return strings.Contains(m.Text, part) }) {
		b.t.Errorf("the console says: %s (%s)", m, m.URL)
	}
}

func (b *tab) excuse(parts ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excused = append(b.excused, parts...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) try(script string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
}

func (b *tab) eval(script string) string {
	b.t.Helper()
	value, err := b.try(script)
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

func (b *tab) until(condition string) {
	b.t.Helper()
	held := false
	defer func() {
		if text, _ := b.try("document.body.innerText"); !held {
			b.t.Logf("the page says:\n%s", text)
		}
	}()
	testkit.Eventually(b.t, condition, func() bool {
		value, _ := b.try("!!(" + condition + ")") // It fails while a page loads.
		return value == "true"
	})
	held = true
}

func element(selector string) string { return "document.querySelector(" + quote(selector) + ")" }

// see waits until an element that matches holds the text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%s)].some(el => el.textContent.includes(%s))", quote(selector), quote(text)))
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.fleet.origin + path))
	b.until(`document.body.dataset.live === "live"`)
}

// aim waits until an element is there and has stopped moving, and gives its middle.
func (b *tab) aim(selector string) (x, y float64) {
	b.t.Helper()
	el := element(selector)
	b.until(fmt.Sprintf("%s && !(performance.now() - movedAt.get(%[1]s) < SETTLE_FOR)", el))
	middle := b.eval(fmt.Sprintf(`(%s.scrollIntoView({block: "nearest"}), (r => [r.x + r.width / 2, r.y + r.height / 2].join(" "))(%[1]s.getBoundingClientRect()))`, el))
	_, err := fmt.Sscan(middle, &x, &y)
	b.fleet.check(err)
	return x, y
}

func (b *tab) pressAt(x, y float64) {
	b.t.Helper()
	if b.device.touch {
		b.do(chromedp.TapXY(x, y))
	} else {
		b.do(chromedp.MouseClickXY(x, y))
	}
}

func (b *tab) press(selector string) {
	b.t.Helper()
	b.pressAt(b.aim(selector))
}

func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.until(element(selector))
	b.eval(element(selector) + ".focus()")
	b.do(chromedp.KeyEvent(text))
}

func (b *tab) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.fleet.check(err)
}

// inspect checks what holds for every page, in both themes.
func (b *tab) inspect(name string) {
	b.t.Helper()
	if wide := b.eval(fmt.Sprintf("document.documentElement.scrollWidth > %d", b.device.width)); wide != "false" {
		b.t.Errorf("%s is wider than the %s", name, b.device.name)
	}
	if broken := b.eval(element("#broken") + `?.textContent ?? ""`); broken != "" {
		b.t.Error(broken)
	}
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		if dir := os.Getenv(shotsVariable); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.fleet.check(err)
			b.fleet.check(os.WriteFile(filepath.Join(dir, name+"-"+b.device.name+"-"+scheme+".png"), picture, 0o644))
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s looks the same in both themes", name)
	}
}
