package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
)

const declaration = "agent { command \"exec cat\"; }\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// served is a page of one agent, on loopback.
type served struct {
	Options
	t             *testing.T
	link, address string
	client        *http.Client
}

func newOptions(t *testing.T) Options {
	s := scope.Scope{Catalog: t.TempDir(), Host: "lab", State: t.TempDir()}
	o := Options{Scope: s, Logins: must(ops.OpenLogins(s, "")), Listen: "127.0.0.1:0"}
	if err := errors.Join(os.MkdirAll(filepath.Dir(declared(o)), 0o700), os.WriteFile(declared(o), []byte(declaration), 0o600)); err != nil {
		t.Fatal(err)
	}
	return o
}

func declared(o Options) string { return filepath.Join(o.Scope.Catalog, "agents/lab/dev/agent.kdl") }

func start(t *testing.T, o Options, l limits) *served {
	t.Helper()
	if o.PublicURL != "" { // Then the link does not tell the port.
		free := must(net.Listen("tcp", o.Listen))
		o.Listen = free.Addr().String()
		free.Close()
	}
	ctx, cancel := context.WithCancel(context.Background())
	links, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- serve(ctx, o, l, func(link ops.LoginLink) error { links <- link.URL; return nil }) }()
	s := &served{Options: o, t: t, address: o.Listen, client: &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	select {
	case s.link = <-links:
	case err := <-ended:
		t.Fatal(err)
	}
	if o.PublicURL == "" {
		s.address = must(url.Parse(s.link)).Host
	}
	t.Cleanup(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return s
}

type header = map[string]string

func (s *served) begin(method, path, body string, h header) (*http.Response, error) {
	scheme := "http://"
	if s.CertFile != "" {
		scheme = "https://"
	}
	r := must(http.NewRequestWithContext(s.t.Context(), method, scheme+s.address+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name, value := range h {
		if name == "Host" {
			r.Host = value
		} else if value != "" {
			r.Header.Set(name, value)
		}
	}
	return s.client.Do(r)
}

func (s *served) ask(method, path, body string, h header) (*http.Response, string) {
	response := must(s.begin(method, path, body, h))
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response, ""
	}
	return response, string(must(io.ReadAll(response.Body)))
}

func (s *served) expect(status int, method, path, body string, h header) string {
	s.t.Helper()
	response, text := s.ask(method, path, body, h)
	if response.StatusCode != status {
		s.t.Errorf("%s %s with %.300v: got %d, want %d: %.200s", method, path, fmt.Sprint(h), response.StatusCode, status, text)
	}
	return text
}

func (s *served) newLink() string { return must(s.Logins.LinkTo("", s.ReadOnly)).URL }

// logIn returns the headers with which the page's own script acts.
func (s *served) logIn() header {
	response, page := s.ask("GET", s.newLink(), "", nil)
	cookie := response.Cookies()[0]
	origin, _, _ := strings.Cut(s.link, ops.LoginPath)
	return header{"Cookie": cookie.Name + "=" + cookie.Value, "Origin": origin, tokenHeader: regexp.MustCompile(`data-token="(.*)"`).FindStringSubmatch(page)[1]}
}

func with(h header, name, value string) header {
	h = maps.Clone(h)
	h[name] = value
	return h
}

const suspend, dev = "/do/suspend", "agent=lab.dev"

func (s *served) expectUnchanged() {
	s.t.Helper()
	if now := string(must(os.ReadFile(declared(s.Options)))); now != declaration {
		s.t.Errorf("the declaration has become %q", now)
	}
}

func TestWithoutALoginEverythingIs401(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in := s.logIn()
	name, _, _ := strings.Cut(in["Cookie"], "=")
	for _, cookie := range []string{"", name + "=", name + "=" + in[tokenHeader]} {
		h := with(in, "Cookie", cookie)
		for pattern := range pages() {
			path := strings.NewReplacer("{$}", "", "{id}", "lab.dev").Replace(pattern)
			if text := s.expect(401, "GET", path, "", h) + s.expect(401, "GET", livePrefix+path, "", h); strings.Contains(text, "dev<") {
				t.Errorf("%s shows the fleet: %s", path, text)
			}
			s.expect(200, "GET", path, "", with(in, "Cookie", cookie+"; "+in["Cookie"]))
		}
		for action := range actions() {
			s.expect(401, "POST", "/do/"+action, dev, h)
		}
	}
	s.expectUnchanged()
}

func TestALinkWorksOnce(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	link := must(url.Parse(s.link)).Path
	s.expect(401, "HEAD", link, "", nil)
	s.expect(401, "GET", link, "", header{"Sec-Purpose": "prefetch"})
	var all sync.WaitGroup
	var admitted atomic.Int32
	for range 8 {
		all.Go(func() {
			if response, _ := s.ask("GET", link, "", nil); len(response.Cookies()) > 0 {
				admitted.Add(1)
				if c := response.Cookies()[0]; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
					t.Errorf("the cookie is %s", c)
				}
			}
		})
	}
	if all.Wait(); admitted.Load() != 1 {
		t.Errorf("one link has let in %d", admitted.Load())
	}
	s.expect(401, "GET", link, "", nil)
}

func TestAChangeNeedsTheLoginsOwnTokenAndOrigin(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in, other := s.logIn(), s.logIn()
	for _, h := range []header{
		with(in, tokenHeader, ""), with(in, tokenHeader, other[tokenHeader]),
		with(in, "Origin", ""), with(in, "Origin", "null"), with(in, "Origin", "http://127.0.0.1:1"),
	} {
		s.expect(403, "POST", suspend, dev, h)
	}
	s.expect(405, "GET", suspend+"?"+dev, "", in)
	s.expectUnchanged()
	// Whoever has been handed the cookie must not get the token with it.
	for _, path := range []string{"/", "/agents/lab.dev", must(url.Parse(s.link)).Path + "x"} {
		if _, text := s.ask("GET", path, "", in); strings.Contains(text, in[tokenHeader]) || strings.Contains(text, "data-token") {
			t.Errorf("%s holds a token", path)
		}
	}
	s.expect(200, "POST", suspend, dev, in)
}

func TestAnOldTabRevivesNoRetiredAgent(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	if err := os.WriteFile(declared(s.Options), []byte(`agent { desired-state "retired" reason="Over"; command "exec cat"; }`), 0o600); err != nil {
		t.Fatal(err)
	}
	s.expect(409, "POST", "/do/resume", dev, s.logIn())
}

func TestAReplacementMustNameItsLaunch(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	s.expect(400, "POST", "/do/replace", dev+"&generation=", s.logIn())
}

func TestOnlyItsOwnNamesAndPagesAreAnswered(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in := with(s.logIn(), "Origin", "")
	_, port, _ := net.SplitHostPort(s.address)
	s.expect(200, "GET", "/", "", with(in, "Host", "localhost:"+port))
	s.expect(403, "GET", "/", "", with(in, "Host", "other.example:"+port))
	s.expect(403, "GET", s.newLink(), "", header{"Host": "other.example:" + port})
	s.expect(403, "GET", "/live/", "", with(in, "Origin", "http://127.0.0.1:1"))
	s.expect(403, "GET", "/", "", with(with(in, "Sec-Fetch-Site", "same-site"), "Sec-Fetch-Dest", "script"))
	s.expect(200, "GET", "/", "", with(with(in, "Sec-Fetch-Site", "same-site"), "Sec-Fetch-Dest", "document"))
}

func TestEveryAnswerForbidsFramesAndForeignCode(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in := s.logIn()
	for _, h := range []header{nil, in} {
		for _, path := range []string{"/", "/live/", "/nowhere", s.newLink()} {
			response, _ := s.ask("GET", path, "", h)
			got := fmt.Sprint(response.Header)
			for _, want := range []string{"frame-ancestors 'none'", "default-src 'none'", "script-src 'self';", "X-Frame-Options:[DENY]", "nosniff", "no-store"} {
				if !strings.Contains(got, want) || strings.Contains(got, "unsafe") {
					t.Errorf("%s lacks %s: %s", path, want, got)
				}
			}
		}
	}
}

func TestReadOnlyChangesNothing(t *testing.T) {
	o := newOptions(t)
	full := start(t, o, defaultLimits())
	o.ReadOnly = true
	s := start(t, o, defaultLimits())
	// A login of one server is tried at the other, under that one's cookie name.
	at := func(target *served, login header) header {
		own := target.logIn()
		name, _, _ := strings.Cut(own["Cookie"], "=")
		_, value, _ := strings.Cut(login["Cookie"], "=")
		return with(with(own, "Cookie", name+"="+value), tokenHeader, login[tokenHeader])
	}
	s.expect(403, "POST", suspend, dev, at(s, full.logIn()))
	full.expect(403, "POST", suspend, dev, at(full, s.logIn()))
	s.expectUnchanged()
}

// events opens a stream, and waits for its first update.
func (s *served) events(path string, h header) *bufio.Scanner {
	response := must(s.begin("GET", livePrefix+path, "", h))
	s.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	if !lines.Scan() || lines.Text() != "event: update" {
		s.t.Fatalf("the stream begins with %q", lines.Text())
	}
	return lines
}

func TestAnInboxThatCannotBeReadIsNotCalledEmpty(t *testing.T) {
	const calm, complaint = "Nothing needs you", "Cannot read the item"
	s := start(t, newOptions(t), defaultLimits())
	in, damaged := s.logIn(), filepath.Join(s.Scope.Catalog, "_inbox", "abc.item")
	stream := s.events("/", in)
	if err := errors.Join(os.MkdirAll(filepath.Dir(damaged), 0o700), os.WriteFile(damaged, []byte("{"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if page := s.expect(200, "GET", "/", "", in); strings.Contains(page, calm) || !strings.Contains(page, complaint) {
		t.Fatalf("the page says %s", page)
	}
	await := func(text string) {
		for !strings.Contains(stream.Text(), text) {
			if !stream.Scan() || stream.Text() == "event: alive" {
				t.Fatalf("an open page never says %q", text)
			}
		}
	}
	await(complaint)
	if err := os.Remove(damaged); err != nil {
		t.Fatal(err)
	}
	await(calm)
}

func TestRevokingEndsLinksLoginsAndStreams(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in, link := s.logIn(), s.newLink()
	stream := s.events("/", in)
	if revoked := must(s.Logins.RevokeAll()); revoked.Logins != 1 {
		t.Errorf("%d logins were ended", revoked.Logins)
	}
	s.expect(401, "GET", "/", "", in)
	s.expect(401, "GET", link, "", nil)
	if err := os.WriteFile(declared(s.Options), []byte(`agent { description "Private"; command "exec cat"; }`), 0o600); err != nil {
		t.Fatal(err)
	}
	for stream.Scan() {
		if strings.Contains(stream.Text(), "Private") {
			t.Fatal("a stream has outlived its login")
		}
	}
}

func TestWhatIsStoredLetsNobodyIn(t *testing.T) {
	s := start(t, newOptions(t), defaultLimits())
	in := s.logIn()
	_, cookie, _ := strings.Cut(in["Cookie"], "=")
	secrets := regexp.MustCompile(cookie + "|" + in[tokenHeader] + "|" + filepath.Base(s.link))
	err := filepath.Walk(s.Scope.SupervisorDir(), func(path string, info fs.FileInfo, err error) error {
		if data, _ := os.ReadFile(path); err == nil && (info.Mode().Perm()&0o077 != 0 || secrets.MatchString(path+string(data))) {
			t.Errorf("%s has the mode %v, and holds %s", path, info.Mode(), data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnAddressOffLoopbackNeedsTLS(t *testing.T) {
	for _, c := range []struct {
		Options
		want string
	}{
		// Each has a second flaw, so none comes to listen even without its guard.
		{Options{Listen: "0.0.0.0:0"}, "without TLS"},
		{Options{Listen: ":0"}, "without TLS"},
		{Options{Listen: ":0", CertFile: "none"}, "pass --public-url"},
		{Options{Listen: "127.0.0.1:0", CertFile: "none", PublicURL: "http://lab.example"}, "needs https"},
		{Options{Listen: "127.0.0.1:0", CertFile: "none", PublicURL: "https://lab.example/st2"}, "no path"},
		{Options{Listen: "127.0.0.1"}, "an address and a port"},
	} {
		if _, _, err := listen(c.Options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v, want %q", c.Options, err, c.want)
		}
	}
}

func TestItServesTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	o, roots := newOptions(t), x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	o.CertFile = filepath.Join(t.TempDir(), "both.pem")
	o.KeyFile = o.CertFile
	both := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey))})
	if err := os.WriteFile(o.CertFile, append(both, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})...), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, o, defaultLimits())
	s.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	s.expect(200, "POST", suspend, dev, s.logIn())
}

func TestItServesBehindAProxy(t *testing.T) {
	o := newOptions(t)
	o.PublicURL = "https://Lab.example:443/"
	s := start(t, o, defaultLimits())
	response, _ := s.ask("GET", s.newLink(), "", header{"Host": "lab.example"})
	if !strings.HasPrefix(s.link, "https://lab.example/login/") || !response.Cookies()[0].Secure {
		t.Errorf("the link is %s, and the cookie %s", s.link, response.Cookies()[0])
	}
	s.expect(200, "POST", suspend, dev, with(s.logIn(), "Host", "lab.example"))
	s.expect(200, "POST", "/do/resume", dev, s.logIn())
}

// Two hosts serve on the same port, and a tunnel brings each to another port of one address.
func TestTunnelsToOnePortKeepTheirOwnLogins(t *testing.T) {
	address, cookies := "127.0.0.1:0", map[string]bool{}
	for _, near := range []string{"", "http://127.0.0.1:9000", "http://127.0.0.1:9001"} {
		listener, site, err := listen(Options{Listen: address, PublicURL: near})
		if err != nil {
			t.Fatal(err)
		}
		address, cookies[site.cookie] = listener.Addr().String(), true
		listener.Close()
	}
	if len(cookies) != 3 {
		t.Errorf("three pages share the cookies %v", cookies)
	}
}

func TestRequestsAndStreamsAreBounded(t *testing.T) {
	l := defaultLimits()
	l.streams = 1
	s := start(t, newOptions(t), l)
	in := s.logIn()
	s.expect(413, "POST", "/do/message", dev+"&text="+strings.Repeat("x", l.bodyBytes), in)
	s.expect(431, "GET", "/", "", with(in, "X-Long", strings.Repeat("x", 2*l.headerBytes)))
	s.events("/", in)
	s.expect(503, "GET", "/live/", "", in)
}

// closes reports whether the server ends a connection by itself.
func closes(conn net.Conn) bool {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
	_, err := io.Copy(io.Discard, conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func TestConnectionsAreBounded(t *testing.T) {
	few, hasty := defaultLimits(), defaultLimits()
	few.connections, few.read, hasty.read = 1, time.Hour, 50*time.Millisecond
	s := start(t, newOptions(t), few)
	first := must(net.Dial("tcp", s.address))
	defer first.Close()
	if !closes(must(net.Dial("tcp", s.address))) {
		t.Error("a connection past the limit stays open")
	}
	if !closes(must(net.Dial("tcp", start(t, newOptions(t), hasty).address))) {
		t.Error("a connection that asks for nothing stays open")
	}
}

// stalled is a reader that takes nothing, behind a full buffer.
type stalled struct {
	*httptest.ResponseRecorder
	net.Conn
}

func (s stalled) Write(p []byte) (int, error) { return s.Conn.Write(p) }

func TestAStreamDropsAReaderThatTakesNothing(t *testing.T) {
	o, l := newOptions(t), defaultLimits()
	l.write = 50 * time.Millisecond
	s := &server{Options: o, limits: l, look: newLook(), feed: feed{scope: o.Scope, inbox: must(ops.OpenInbox(o.Scope, ""))}, streams: make(chan struct{}, 1)}
	near, far := net.Pipe()
	defer far.Close()
	var ended atomic.Bool
	go func() {
		s.serveStream(stalled{httptest.NewRecorder(), near}, httptest.NewRequest("GET", "/live/", nil), homePage)
		s.feed.followers.Wait()
		ended.Store(true)
	}()
	testkit.Eventually(t, "the stream has ended", ended.Load)
}
