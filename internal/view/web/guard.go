package web

import (
	"net/http"
	"strings"

	"github.com/st2/st2/internal/ops"
)

const (
	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	tokenHeader = "X-St2-Token"
)

// guard refuses what does not come from this site's own pages, or from the address bar.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", securityPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, int64(s.limits.bodyBytes))

		own, known := s.site.origins[strings.ToLower(r.Host)]
		origin, from := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		switch {
		case !known: // A stranger's name can be made to resolve to this address.
			http.Error(w, "This page is not served under that name. Pass it to st2 web as --public-url.", http.StatusForbidden)
		case origin != "" && origin != own && origin != s.site.origin, // A proxy may have rewritten Host.
			(from == "same-site" || from == "cross-site") && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "This request comes from another site.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// requireLogin lets a cookie look. A change needs the login's token too, since
// a browser hands the cookie to every port of this address.
func (s *server) requireLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, in := s.loggedIn(r)
		switch {
		case !in:
			s.serveDoor(w, r, http.StatusUnauthorized, door{Title: "You are not logged in"})
		case r.Method == http.MethodGet || r.Method == http.MethodHead:
			next.ServeHTTP(w, r)
		case s.ReadOnly:
			http.Error(w, "This page is read-only.", http.StatusForbidden)
		case r.Header.Get("Origin") == "":
			http.Error(w, "This request does not say where it comes from.", http.StatusForbidden)
		case !s.Logins.MayAct(ops.Login{Cookie: cookie, Token: ops.Secret(r.Header.Get(tokenHeader))}):
			http.Error(w, "This login may only look. To act, open a new link from st2 web link.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
