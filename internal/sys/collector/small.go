package collector

import (
	"os"
	"strings"
	"syscall"
)

// addedVariable names the settings that StartSmall has added.
const addedVariable = "ST_RUNTIME_SETTINGS"

// StartSmall starts this program again with one processor and no huge pages,
// unless its environment says otherwise. Go reads both only at its start, and
// each processor costs memory. What this process starts inherits neither.
func StartSmall() {
	if added, again := os.LookupEnv(addedVariable); again {
		for name := range strings.FieldsSeq(added + " " + addedVariable) {
			_ = os.Unsetenv(name) // It cannot fail.
		}
		return
	}
	env, added := os.Environ(), ""
	for _, setting := range []string{"GOMAXPROCS=1", "GODEBUG=disablethp=1"} {
		name, _, _ := strings.Cut(setting, "=")
		if _, set := os.LookupEnv(name); !set {
			env, added = append(env, setting), added+" "+name
		}
	}
	if self, err := os.Executable(); err == nil {
		_ = syscall.Exec(self, os.Args, append(env, addedVariable+"="+added)) // Failing that, it is only larger.
	}
}
