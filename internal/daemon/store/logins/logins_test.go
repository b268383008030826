package logins

import (
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/scope"
)

func open(t *testing.T) (Store, *time.Time) {
	now := time.Now()
	return Open(scope.Scope{State: t.TempDir()}, func() time.Time { return now }), &now
}

func link(t *testing.T, s Store) Secret {
	secret, _, err := s.NewLink(false)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestLinksAndLoginsExpire(t *testing.T) {
	s, now := open(t)
	early, late := link(t, s), link(t, s)
	*now = now.Add(LinkLife - time.Second)
	login, err := s.Redeem(early)
	if err != nil || !s.MayAct(login) {
		t.Fatalf("a fresh link gives %v", err)
	}
	*now = now.Add(time.Second)
	if _, err := s.Redeem(late); err == nil {
		t.Error("an old link works")
	}
	if *now = now.Add(LoginLife); s.MayLook(login.Cookie) || s.MayAct(login) {
		t.Error("an old login works")
	}
}

func TestOneTooManyEndsTheOldest(t *testing.T) {
	s, now := open(t)
	var all []Secret
	for range maxGrants + 1 {
		all, *now = append(all, link(t, s)), now.Add(time.Millisecond)
	}
	_, oldest := s.Redeem(all[0])
	if _, second := s.Redeem(all[1]); oldest == nil || second != nil {
		t.Errorf("the oldest gives %v, and the next %v", oldest, second)
	}
}
