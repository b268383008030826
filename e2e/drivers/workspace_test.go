package drivers

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
)

const (
	localSettings = "work/.claude/settings.local.json"
	renderedAllow = `"Bash(st2 message:*)", "Bash(st2 status:*)", "Bash(st2 context:*)", "Bash(st2 activity:*)", "Bash(st2 agents:*)"`
)

// inRepository makes the workspace, with the settings that the first release left there and some of the user's.
func (r *rig) inRepository() {
	r.Write(localSettings, strings.Replace(hooks.RenderedClaudeRegistration(), `{"hooks":{`,
		`{"zone": 1, "permissions": {"allow": ["Read", `+renderedAllow+`]}, "hooks": {"Mine": [{"hooks": []}],`, 1))
	r.Run("git", "init", "-q", "work")
}

// settingsAfterLaunch starts and ends the driver in the workspace.
func (r *rig) settingsAfterLaunch(flags ...string) string {
	cmd := r.command(append(flags, "--", "claude", firstPrompt)...)
	cmd.Dir = r.path("work")
	argv := r.launch(cmd)
	r.contains(r.read(flagValue(argv, "--settings")), "claude-wake.sh")
	r.crash()
	return strings.Join(strings.Fields(r.read(r.path(localSettings))), "")
}

func TestALaunchTakesOnlySt2sEntriesOutOfTheWorkspace(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.inRepository()
	const usersOwn = `{"zone":1,"permissions":{"allow":["Read"]},"hooks":{"Mine":[{"hooks":[]}]}}`
	declare := func(render string) {
		r.Write("cat/mate/agent.kdl", `agent "mate" { id "mate"; host "lab"; supervisor "lead"; argv "true"; workspace "$HOME/work"; `+render+` }`)
	}

	older := exec.Command("cat")
	set := r.path("state", "st2", "hooks", "sets", "older")
	r.check(os.Mkdir(set, 0o700))
	older.Dir, older.Env = r.path("work"), append(r.Env, hooks.SetVariable+"="+set)
	stdin, err := older.StdinPipe()
	r.check(err)
	r.check(older.Start())
	r.contains(r.settingsAfterLaunch("--allow-bus"), "claude-wake.sh", "st2message")
	if status := r.Run("git", "-C", "work", "status", "--porcelain"); status != "" {
		t.Errorf("git status says %s", status)
	}
	r.check(stdin.Close())
	r.check(older.Wait())

	declare(`render { json-upsert ".claude/settings.local.json" #"{"permissions": {"allow": [` + renderedAllow + `]}}"# arrays="union"; }`)
	if got := r.settingsAfterLaunch("--allow-bus"); strings.Contains(got, "claude-wake.sh") || !strings.Contains(got, "st2message") {
		t.Fatalf("with the allowance declared in render, the settings are %s", got)
	}
	declare("")
	r.contains(r.settingsAfterLaunch(), "st2message")
	if got := r.settingsAfterLaunch("--allow-bus"); got != usersOwn {
		t.Fatalf("the settings are %s", got)
	}
}

func TestTrackedSettingsAreLeftAlone(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.inRepository()
	r.Run("git", "-C", "work", "add", "-Af")
	r.contains(r.settingsAfterLaunch("--allow-bus"), "claude-wake.sh", "st2message")
}

func TestCodexProfileKeepsItsSecretsOffTheCommandLine(t *testing.T) {
	s := newAppServer(t)
	s.Write(".codex/p.config.toml", "model_instructions_file = 'mine.md'\n[features]\nx = true\n")
	s.start("-p", "p", firstPrompt)
	s.contains(s.read(s.path("server-argv")), `features={"x"=true}`, `model_instructions_file="`+s.path(".codex", "mine.md"))
	s.crash()
	s.Write(".codex/p.config.toml", "[model_providers.mine]\nexperimental_bearer_token = 'hush'\n")
	out, _ := s.command("--", "codex", "-p", "p", firstPrompt).CombinedOutput()
	s.contains(string(out), "experimental_bearer_token", "move that to config.toml")
}

func TestCodexThreadIsNotResumedUnderOtherSettings(t *testing.T) {
	s := newAppServer(t)
	for i, c := range []struct{ config, want string }{
		{`{"sandbox_mode": "danger-full-access"}`, "--remote"},
		{`{"sandbox_mode": "danger-full-access", "model": "other", "approval_policy": null}`, "resume"},
		{`{"sandbox_mode": "read-only"}`, "--remote"},
	} {
		s.answer("config/read", `{"config": `+c.config+`}`)
		if argv := s.begin(); argv[0] != c.want {
			t.Fatalf("start %d: the client got %q", i, argv)
		}
		s.crash()
	}
}
