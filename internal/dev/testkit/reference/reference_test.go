package reference

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestOnlyOneOfTwoExclusiveFlagsIsRequired(t *testing.T) {
	var flags struct {
		Spec   string `required:"" xor:"source"`
		Bundle string `required:"" xor:"source"`
		Input  string `required:""`
	}
	page := section(kong.Must(&flags).Model, nil)
	if strings.Count(page, "Required.") != 1 || !strings.Contains(page, "either this or `--bundle`") {
		t.Error(page)
	}
}
