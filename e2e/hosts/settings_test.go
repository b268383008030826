package hosts

import (
	"net/http"
	"path/filepath"
	"regexp"
	"testing"
)

func TestInitKeepsTheOperatorsSettings(t *testing.T) {
	t.Parallel()
	type choices struct {
		Type    string `json:"type"`
		Copies  int    `json:"maxConflicts"`
		Deletes bool   `json:"ignoreDelete"`
	}
	a, want := newHost(t, "a"), choices{"sendonly", 3, true}
	a.st2("sync", "init")
	must(t, a.API.Call(http.MethodPatch, "config/folders/st2", want, nil))

	// This copy of the configuration is useless without the environment.
	config := a.read(".config/syncthing/config.xml")
	address := regexp.MustCompile(`<address>(127[^<]*)</address>\s*(<[^>]*>[^<]*</[^>]*>\s*)*?<apikey>`).FindStringSubmatch(config)[1]
	a.Write("other/config.xml", "<configuration><gui><address>"+filepath.Join(a.Dir, "none")+"</address></gui></configuration>")
	a.Env = append(a.Env, "STGUIADDRESS=http://"+address, "STGUIAPIKEY=made-up-key")
	a.st2("sync", "init", "--syncthing-home", filepath.Join(a.Dir, "other"))

	var got choices
	must(t, a.API.Call(http.MethodGet, "config/folders/st2", nil, &got))
	if got != want {
		t.Errorf("the folder has %+v, want %+v", got, want)
	}
}
