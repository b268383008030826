package web

import (
	"net/http"
	"strings"

	"github.com/st2/st2/internal/ops"
)

// door is a page that shows nothing of the fleet.
type door struct {
	Title, Version string
	// Entering means that a link has just been spent. Token is given this once.
	Entering bool
	Token    ops.Secret
}

// loggedIn tries each cookie of its name, since a server on another port can add one.
func (s *server) loggedIn(r *http.Request) (ops.Secret, bool) {
	for _, c := range r.CookiesNamed(s.site.cookie) {
		if s.Logins.MayLook(ops.Secret(c.Value)) {
			return ops.Secret(c.Value), true
		}
	}
	return "", false
}

func (s *server) serveLogin(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || r.Header.Get("Sec-Purpose") != "" { // A probe or a prefetch must not spend the link.
		s.serveDoor(w, r, http.StatusUnauthorized, door{Title: "You are not logged in"})
		return
	}
	login, err := s.Logins.Redeem(ops.Secret(r.PathValue("secret")))
	if _, in := s.loggedIn(r); err != nil && in {
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return
	} else if err != nil {
		s.serveDoor(w, r, http.StatusUnauthorized, door{Title: sentence(err.Error())})
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: s.site.cookie, Value: string(login.Cookie), Path: "/", MaxAge: int(ops.LoginLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(s.site.origin, "https:"),
	})
	s.serveDoor(w, r, http.StatusOK, door{Title: "Logging in", Entering: true, Token: login.Token})
}

func (s *server) serveDoor(w http.ResponseWriter, r *http.Request, status int, d door) {
	if r.Method == http.MethodPost {
		http.Error(w, d.Title+". Open a new link from st2 web link.", status)
		return
	}
	d.Version = s.look.version
	serveHTML(w, status, render(s.look, "door", d))
}
