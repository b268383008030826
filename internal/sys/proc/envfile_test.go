package proc

import (
	"slices"
	"strings"
	"testing"
)

func TestEnvFileVariables(t *testing.T) {
	vars := withEntries(func(string) (string, bool) { return "", false }, []string{"HOME=/h", "PATH=/bin"})
	file, _, err := parseEnv(strings.Join([]string{
		`PATH="$HOME/bin:$PATH"`, `A=${PATH}x`, `B='$HOME'`, `C="\$HOME` + "\n" + `$"`, `D=pa$$w$1`, `E=$(date)`, `F="${HOME:-x}"`, `G=~/x`,
	}, "\n"), vars)
	want := []string{"PATH=/h/bin:/bin", "A=/h/bin:/binx", "B=$HOME", "C=$HOME\n$", "D=pa$$w$1", "E=$(date)", "F=${HOME:-x}", "G=~/x"}
	if err != nil || !slices.Equal(file.entries, want) || !slices.Equal(file.literalLines, []int{6, 7, 8, 9}) {
		t.Errorf("got %+v, %v", file, err)
	}
	if _, _, err := parseEnv("A=xx\n"+strings.Repeat("A=$A$A\n", 64), vars); err == nil {
		t.Error("a value may grow without end")
	}
}
