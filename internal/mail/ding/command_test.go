package ding

import "testing"

func TestReadComposer(t *testing.T) {
	const notice = "[DING] new mail; check your inbox"
	for _, c := range []struct {
		screen string
		row    int
		want   composer
	}{
		{"\n", 0, empty},
		{"output\n", 5, empty},
		{"output\nme@box:~$\n", 1, empty},
		{"❯\n", 0, empty},
		{"$ check the log\n", 0, occupied},
		{"$ echo hi >\n", 0, occupied},
		{"Password:\n", 0, occupied},
		{"> [DING] new mail; che\nck your inbox\n", 1, holdsNotice},
		{"^[[200~" + notice + "^[[201~\n", 0, holdsNotice},
		{"> " + notice + " and more\n", 0, occupied},
		{"> " + notice + "\n>\n", 1, empty},
	} {
		if got := readComposer(c.screen, c.row, 0, notice); got != c.want {
			t.Errorf("%q at row %d: got %d, want %d", c.screen, c.row, got, c.want)
		}
	}
	for screen, column := range map[string]int{"\n": 1, "$\n": 3} {
		if readComposer(screen, 0, column, notice) != occupied {
			t.Errorf("a space after %q is no draft", screen)
		}
	}
}
