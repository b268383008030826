package custody

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Each host sees some earlier declaration, and some earlier state of each other register.
func TestOneHostRunsAnAgentHoweverOldTheFilesAre(t *testing.T) {
	hosts := []spec.Host{"a", "b", "c"}
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		declared := []spec.Host{hosts[rng.IntN(3)]}
		history := map[spec.Host][]messages.Register{"a": {{}}, "b": {{}}, "c": {{}}}
		running := map[spec.Host]bool{}
		pass := func(host spec.Host, pick func(n int) int) {
			registers := &messages.Registers{Of: map[spec.Host]messages.Register{}}
			for _, other := range hosts {
				registers.Of[other] = history[other][pick(len(history[other]))]
			}
			registers.Of[host] = history[host][len(history[host])-1]
			a := &spec.Agent{
				ID: "w", ExplicitID: true, Identity: "w", Host: declared[pick(len(declared))],
				Source: spec.Source{Dir: "/cat/agents/" + string(declared[0]) + "/w"},
			}
			switch r := NewJudge("/cat", host, registers).Rule(a); r.Step {
			case Keep:
				running[host] = true
			case Release:
				delete(running, host)
				fallthrough
			case Note, Accept:
				history[host] = append(history[host], messages.Register{r.Key: r.Entry})
			}
			if len(running) > 1 {
				t.Fatalf("seed %d: it runs on %v after %v", seed, running, history)
			}
		}
		for range 60 {
			if rng.IntN(8) == 0 {
				declared = append(declared, hosts[rng.IntN(3)])
			}
			pass(hosts[rng.IntN(3)], rng.IntN)
		}
		for i := range 18 {
			pass(hosts[i%3], func(n int) int { return n - 1 })
		}
		if got := slices.Collect(maps.Keys(running)); !slices.Equal(got, declared[len(declared)-1:]) {
			t.Fatalf("seed %d: declared on %v in turn, it ends up on %v after %v", seed, declared, got, history)
		}
	}
}

func TestHostsThatPresumeEachOtherDoNotWaitForEver(t *testing.T) {
	registers := &messages.Registers{Of: map[spec.Host]messages.Register{"a": {"w": {Holder: "b", Folders: []string{"w"}}}, "b": {"w": {Holder: "a"}}}}
	a := &spec.Agent{ID: "w", ExplicitID: true, Host: "b", Source: spec.Source{Dir: "/cat/w"}}
	if first, second := NewJudge("/cat", "a", registers).Rule(a), NewJudge("/cat", "b", registers).Rule(a); first.Step != Release || second.Step != Wait {
		t.Errorf("a rules %+v, and b %+v", first, second)
	}
}
