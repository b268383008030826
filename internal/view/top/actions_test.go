package top

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAnActionKeepsOnlyTheEndOfItsOutput(t *testing.T) {
	said := string(outcome(exec.Command("sh", "-c", "yes | head -c 5000000; echo it failed >&2; exit 1")))
	if len(said) > 2*noticeBytes || !strings.Contains(said, "bytes dropped") || !strings.HasSuffix(said, "y y it failed") {
		t.Errorf("kept %d bytes, ending in %q", len(said), said[max(0, len(said)-40):])
	}
	if said := outcome(exec.Command("false")); said != "exit status 1" {
		t.Errorf("a silent failure gives %q", said)
	}
}
