// Package logins keeps who may use the web page. It stores only hashes of
// secrets, so reading its files lets nobody in.
package logins

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	// LinkLife is how long an unused link works, and LoginLife how long a login does.
	LinkLife  = 5 * time.Minute
	LoginLife = 30 * 24 * time.Hour
	// maxGrants caps the links, and the logins. One more ends the oldest.
	maxGrants    = 64
	maxFileBytes = 4 << 10
)

// ErrBadLink is the one answer to a link that is wrong, spent or old.
var ErrBadLink = errors.New("this link has been used, or has expired")

// Secret is known to its holder alone.
type Secret string

func newSecret() Secret { return Secret(rand.Text()) }

func (s Secret) hash() string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// Login is what a link is exchanged for. Cookie lets its holder look, and with
// Token also act. A login that may only look has no Token.
type Login struct{ Cookie, Token Secret }

// grant is the file of a link or a login, named by the hash of its secret.
type grant struct {
	Expires   time.Time `json:"expires"`
	ReadOnly  bool      `json:"readOnly,omitempty"`
	TokenHash string    `json:"tokenHash,omitempty"`
}

type folder string

const (
	links   folder = "links"
	logins  folder = "logins"
	servers folder = "servers"
)

// Store is one scope's links and logins. Any number of processes may share it.
type Store struct {
	fs  fsys.FS
	dir string
	now func() time.Time
}

// Open touches no file.
func Open(s scope.Scope, now func() time.Time) Store {
	return Store{fsys.OS{}, filepath.Join(s.SupervisorDir(), "web"), now}
}

func (s Store) path(f folder, name string) string { return filepath.Join(s.dir, string(f), name) }

// NewLink returns a secret that Redeem takes once.
func (s Store) NewLink(readOnly bool) (secret Secret, expires time.Time, err error) {
	secret, expires = newSecret(), s.now().Add(LinkLife)
	return secret, expires, s.add(links, secret, grant{Expires: expires, ReadOnly: readOnly})
}

// Redeem spends a link. Of several who try at once, only one can remove its file.
func (s Store) Redeem(link Secret) (Login, error) {
	g, valid := s.read(links, link.hash())
	if !valid || s.fs.Remove(s.path(links, link.hash())) != nil {
		return Login{}, ErrBadLink
	}
	login, granted := Login{Cookie: newSecret()}, grant{Expires: s.now().Add(LoginLife), ReadOnly: g.ReadOnly}
	if !g.ReadOnly {
		login.Token = newSecret()
		granted.TokenHash = login.Token.hash()
	}
	return login, s.add(logins, login.Cookie, granted)
}

// MayLook reports a cookie of a login that has not ended.
func (s Store) MayLook(cookie Secret) bool {
	_, valid := s.read(logins, cookie.hash())
	return valid
}

// MayAct reports a login that has not ended, with its own token.
func (s Store) MayAct(l Login) bool {
	g, valid := s.read(logins, l.Cookie.hash())
	return valid && subtle.ConstantTimeCompare([]byte(g.TokenHash), []byte(l.Token.hash())) == 1
}

// Revoke ends every link and login, and counts the logins.
func (s Store) Revoke() (ended int, err error) {
	ended = len(s.prune(logins))
	for _, f := range []folder{links, logins} {
		if err := fsys.RemoveAll(s.fs, s.path(f, "")); err != nil {
			return 0, fmt.Errorf("cannot end the logins: %w", err)
		}
	}
	return ended, fsys.IgnoreMissing(s.fs.Sync(s.dir))
}

func (s Store) read(f folder, name string) (g grant, valid bool) {
	data, err := s.fs.ReadFile(s.path(f, name), maxFileBytes)
	return g, err == nil && json.Unmarshal(data, &g) == nil && s.now().Before(g.Expires)
}

func (s Store) add(f folder, secret Secret, g grant) error {
	names := s.prune(f)
	for _, name := range names[:max(len(names)+1-maxGrants, 0)] {
		_ = s.fs.Remove(s.path(f, name)) // Another process may have been first.
	}
	data, err := json.Marshal(g)
	if err == nil {
		err = fsys.MkdirAll(s.fs, s.path(f, ""), 0o700, false)
	}
	if err == nil {
		err = fsys.Replace(s.fs, s.path(f, secret.hash()), data, fsys.Write{Perm: 0o600, TempPrefix: filepath.Join(s.dir, ".tmp-")})
	}
	if err != nil {
		return fmt.Errorf("cannot store the login: %w", err)
	}
	return nil
}

// prune removes what has expired, and names the rest, oldest first.
func (s Store) prune(f folder) (names []string) {
	entries, _ := s.fs.ReadDir(s.path(f, "")) // There may be none yet.
	expiry := map[string]time.Time{}
	for _, e := range entries {
		if g, valid := s.read(f, e.Name); valid {
			names, expiry[e.Name] = append(names, e.Name), g.Expires
		} else if !g.Expires.IsZero() {
			_ = s.fs.Remove(s.path(f, e.Name))
		}
	}
	slices.SortFunc(names, func(a, b string) int { return expiry[a].Compare(expiry[b]) })
	return names
}
