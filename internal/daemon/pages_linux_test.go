package daemon

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileHoldsAreUnmapped(t *testing.T) {
	const smaps = `00400000-00e91000 r-xp 00000000 fe:00 1076 /opt/my tools/st2
Rss:                8960 kB
Anonymous:             0 kB
Swap:                  0 kB
VmFlags: rd ex mr mw me
00e91000-019b8000 r--p 00a91000 fe:00 1076 /opt/my tools/st2
Anonymous:           412 kB
Swap:                  0 kB
01ab0000-01ac0000 r--p 016b0000 fe:00 1076 /opt/my tools/st2
Anonymous:             0 kB
Swap:                 64 kB
01ac0000-01ad0000 rw-p 016c0000 fe:00 1076 /opt/my tools/st2
Anonymous:             0 kB
Swap:                  0 kB
7f5175f6e000-7f5176300000 ---p 00000000 00:00 0
Anonymous:             0 kB
Swap:                  0 kB
7ffc1a5f3000-7ffc1a5f5000 r-xp 00000000 00:00 0 [vdso]
Anonymous:             0 kB
Swap:                  0 kB
`
	if got, want := cleanMappings(smaps), []mapping{{0x400000, 0xe91000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
