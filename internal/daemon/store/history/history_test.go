package history

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

type clocked struct {
	Log
	time time.Time
}

func newLog(t testing.TB) *clocked {
	c := &clocked{time: time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)}
	c.Log = Log{fs: fsys.OS{}, now: func() time.Time { return c.time }, dir: filepath.Join(t.TempDir(), "history")}
	return c
}

func mail(n int) messages.Event {
	return messages.Event{
		Kind: messages.MailEvent, Agent: spec.AgentID(fmt.Sprint(`a"`, n%7)), From: spec.AgentID(fmt.Sprint(`a"`, n%5)),
		PID: n + 1, Summary: strings.Repeat("x", 200),
	}
}

func numbers(entries []Entry) (ns []int) {
	for _, e := range entries {
		ns = append(ns, e.PID-1)
	}
	return ns
}

func TestQueriesAcrossSegmentsWithAnyIndex(t *testing.T) {
	const events, batch = 16_000, 10
	l := newLog(t)
	start := l.time
	for n := 0; n < events; n += batch {
		var some []messages.Event
		for i := range batch {
			some = append(some, mail(n+i))
		}
		l.time = start.Add(time.Duration(n) * time.Second)
		l.Add(some...)
	}
	if len(l.ended()) < 2 {
		t.Fatalf("%d segments have ended", len(l.ended()))
	}
	expect := func(what string, q Query, from int, wanted func(n int) bool) {
		t.Helper()
		var want []int
		for n := from; n < events; n++ {
			if wanted(n) {
				want = append(want, n)
			}
		}
		if q.Limit > 0 {
			want = want[len(want)-q.Limit:]
		}
		if got := numbers(l.Read(q)); !slices.Equal(got, want) {
			t.Errorf("%s: got %d entries, want %d", what, len(got), len(want))
		}
	}
	all, ofThree := func(int) bool { return true }, func(n int) bool { return n%7 == 3 || n%5 == 3 }
	expect("all", Query{}, 0, all)
	expect("since", Query{Since: start.Add(3000 * time.Second)}, 3000, all)
	expect("latest", Query{Limit: 5, Agent: `a"3`}, 0, ofThree)
	expect("another kind", Query{Kinds: []messages.EventKind{messages.TurnEvent}}, events, all)
	expect("no index", Query{Agent: `a"3`}, 0, ofThree)
	expect("an index", Query{Agent: `a"3`}, 0, ofThree)
	index := l.path(l.ended()[0], indexSuffix)
	data, err := os.ReadFile(index)
	if err != nil {
		t.Fatal(err)
	}
	for i := (buckets + 2) * word; i < len(data); i += 97 {
		data[i]++
	}
	_ = os.WriteFile(index, data, 0o600)
	expect("a damaged index", Query{Agent: `a"3`}, 0, ofThree)
}

func TestATornLineCostsNoOther(t *testing.T) {
	l := newLog(t)
	l.Add(mail(0), mail(1))
	info, _ := os.Stat(l.Current())
	_ = os.Truncate(l.Current(), info.Size()-20)
	l.Add(mail(2))
	if got := numbers(l.Read(Query{})); !slices.Equal(got, []int{0, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestCaps(t *testing.T) {
	l := newLog(t)
	for day := range 40 {
		l.Add(mail(day))
		l.time = l.time.Add(25 * time.Hour)
		l.Prune()
	}
	if got := numbers(l.Read(Query{})); got[0] != 11 || len(got) != 29 {
		t.Errorf("by age: got %v", got)
	}
	for range maxSegments + 5 {
		_ = os.Truncate(l.Current(), segmentBytes)
		l.Add(mail(0))
		l.Add(mail(0))
	}
	if got := len(l.ended()); got != maxSegments {
		t.Errorf("by size: %d segments", got)
	}
}

func TestFollowOutlastsANewSegmentAndADeletion(t *testing.T) {
	l := newLog(t)
	l.Add(mail(0))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	steps := []func(){
		func() { l.Add(mail(1)); l.time = l.time.Add(2 * segmentAge); l.Prune() },
		func() { l.Add(mail(2)) },
		func() { _ = os.RemoveAll(l.dir); l.Add(mail(3)) },
		stop,
	}
	var got []int
	err := l.Follow(ctx, Query{}, func(entries []Entry) error {
		got = append(got, numbers(entries)...)
		steps[len(got)-1]()
		return nil
	})
	if err != nil || !slices.Equal(got, []int{0, 1, 2, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzSegment(f *testing.F) {
	f.Add([]byte(`{"time":"2026-09-01T00:00:00.000Z","kind":"mail","agent":"a","from":"b\""}` + "\n{\"time\":\"20"))
	l := newLog(f)
	_ = os.MkdirAll(l.dir, 0o700)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, path := range []string{l.Current(), l.path(1, segmentSuffix), l.path(1, indexSuffix)} {
			_ = os.WriteFile(path, data, 0o600)
		}
		for _, e := range l.Read(Query{Agent: "a"}) {
			if e.Agent != "a" && e.From != "a" {
				t.Errorf("got %+v", e)
			}
		}
	})
}
