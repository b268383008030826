package web

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/st2/st2/internal/ops"
)

// site is the names under which the page may be reached.
type site struct {
	// origin is the one that links lead to.
	origin string
	// origins has the origin of each Host that is answered.
	origins map[string]string
	// cookie names the login's. It holds the port that the browser sees, since it keeps one jar for all of them.
	cookie string
}

func (s *site) add(scheme, host string) {
	host = strings.ToLower(host)
	// A browser leaves out its scheme's own port.
	bare := strings.TrimSuffix(host, map[string]string{"http": ":80", "https": ":443"}[scheme])
	s.origin = scheme + "://" + bare
	s.origins[host], s.origins[bare] = s.origin, s.origin
}

func listen(o Options) (net.Listener, site, error) {
	address, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return nil, site{}, ops.Invalid(fmt.Sprintf("cannot listen on %q: give an address and a port, such as 127.0.0.1:7352 (%v)", o.Listen, err))
	}
	public, err := parsePublicURL(o.PublicURL)
	switch {
	case err != nil:
		return nil, site{}, err
	case !address.IP.IsLoopback() && o.CertFile == "":
		return nil, site{}, ops.Invalid(fmt.Sprintf("cannot listen on %s without TLS: pass --tls-cert and --tls-key, or stay on loopback behind --public-url", o.Listen))
	case (address.IP == nil || address.IP.IsUnspecified()) && public == nil:
		return nil, site{}, ops.Invalid(fmt.Sprintf("cannot tell by which name %s is reached: pass --public-url", o.Listen))
	}
	scheme, config := "http", &tls.Config{Certificates: make([]tls.Certificate, 1)}
	if o.CertFile != "" {
		scheme = "https"
		if config.Certificates[0], err = tls.LoadX509KeyPair(o.CertFile, o.KeyFile); err != nil {
			return nil, site{}, fmt.Errorf("cannot load the certificate %s: %w", o.CertFile, err)
		}
	}
	var listener net.Listener
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, site{}, fmt.Errorf("cannot listen: %w; `st2 web link` leads to a page that is served already, and --listen takes another port", err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	s := site{origins: map[string]string{}, cookie: "st2-" + port}
	if address.IP.IsLoopback() {
		s.add(scheme, "localhost:"+port)
	}
	s.add(scheme, listener.Addr().String())
	if name, _, _ := net.SplitHostPort(o.Listen); name != "" {
		s.add(scheme, net.JoinHostPort(name, port))
	}
	if public != nil {
		s.add(public.Scheme, public.Host)
		s.cookie = "st2-" + cmp.Or(public.Port(), public.Scheme)
	}
	if o.CertFile != "" {
		listener = tls.NewListener(listener, config)
	}
	return listener, s, nil
}

func parsePublicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		return nil, ops.Invalid(fmt.Sprintf("cannot use %q as the public URL: give a scheme and a host with no path, such as https://lab.example.ts.net", text))
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !isLocal(u)) {
		return nil, ops.Invalid(fmt.Sprintf("cannot use %q as the public URL: any address but loopback needs https", text))
	}
	return u, nil
}

func isLocal(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
