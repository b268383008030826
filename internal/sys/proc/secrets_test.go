package proc

import "testing"

func TestOnlyValuesOfEnvFilesAreMasked(t *testing.T) {
	env := append([]string{"PLAIN=open"}, markSecret([]string{"A=abcd", "B=abcdefgh", "C=1"})...)
	if got := SecretsIn(env).Mask("1 open abcd abcde\nfgh."); got != "1 open *** ***." {
		t.Errorf("got %q", got)
	}
}
