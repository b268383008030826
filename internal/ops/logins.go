package ops

import (
	"errors"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/logins"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// Logins says who may use one fleet's web page.
type Logins struct{ logins.Store }

// Login is a browser's cookie and token, each a Secret.
type (
	Login  = logins.Login
	Secret = logins.Secret
)

// LoginPath is where a link leads, with its secret behind it.
const LoginPath = "/login/"

// LoginLife is how long a login lasts.
const LoginLife = logins.LoginLife

// OpenLogins is for the operator alone: whoever holds a login acts as the operator.
func OpenLogins(s scope.Scope, actor spec.AgentID) (Logins, error) {
	if actor != "" {
		return Logins{}, errors.New("cannot use the web page as an agent: it is the operator's, and $" + spec.EnvAgent + " is set")
	}
	return Logins{logins.Open(s, time.Now)}, catalog.Require(fsys.OS{}, s.Catalog)
}

// LoginLink logs one browser in.
type LoginLink struct {
	URL      string    `json:"url"`
	Expires  time.Time `json:"expiresAt"`
	ReadOnly bool      `json:"readOnly"`
}

// LinkTo makes a link to the server at origin.
func (l Logins) LinkTo(origin string, readOnly bool) (LoginLink, error) {
	secret, expires, err := l.NewLink(readOnly)
	return LoginLink{origin + LoginPath + string(secret), expires.UTC().Truncate(time.Second), readOnly}, err
}

// Link makes a link to the server that was started last.
func (l Logins) Link() (LoginLink, error) {
	running := l.Servers()
	if len(running) == 0 {
		return LoginLink{}, errors.New("cannot make a link: no page is served for this catalog; run `st2 web`")
	}
	return l.LinkTo(running[0].URL, running[0].ReadOnly)
}

// Revoked counts the logins that were ended.
type Revoked struct {
	Logins int `json:"revoked"`
}

// RevokeAll ends every login and every unused link.
func (l Logins) RevokeAll() (Revoked, error) {
	ended, err := l.Revoke()
	return Revoked{ended}, err
}
