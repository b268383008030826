package spec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/catalog"
)

func TestPiIsNotToldToTrustAndShowsNoDrift(t *testing.T) {
	now := lower(t, `pi { prompt "p"; model "m" }`, "agent")
	if slices.Contains(now.Argv, "-a") {
		t.Errorf("pi gets %q", now.Argv)
	}
	released := now
	released.Block, released.Argv = "", strings.Fields("/bin/st2 --catalog /cat driver pi-session --agent-id h.a --runtime-id h.a --host h -- pi -a --model m p")
	if drift := now.Fingerprint().Drift(released.Fingerprint()); drift != nil {
		t.Errorf("%q differs from the first release's launch in %v", now.Argv, drift)
	}
}

func TestAllowBusReachesTheDriver(t *testing.T) {
	for field, want := range map[string]string{
		"": "--host h -- omp", "allow-bus #false": "--host h -- omp", "allow-bus": " --allow-bus -- omp",
		"allow-bus #true": " --allow-bus -- omp", `allow-bus "why" "logs"`: " --allow-bus --allow=why,logs -- omp",
	} {
		if got := strings.Join(lower(t, `omp { prompt "p" }; `+field, "agent").Argv, " "); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", field, got)
		}
	}
	for _, body := range []string{`argv "x"; allow-bus`, `omp { prompt "p" }; allow-bus "*"`, `omp { prompt "p" }; allow-bus "false"`} {
		if catalog.Decode("/cat", "/cat/h/a/agent.kdl", []byte(`agent "a" {`+body+`}`), "h").Issues.Err() == nil {
			t.Errorf("%s is accepted", body)
		}
	}
}
