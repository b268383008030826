package web

import (
	"fmt"
	"io"
	"net/url"

	"rsc.io/qr"

	"github.com/st2/st2/internal/ops"
)

// WriteLink writes a link as the first line. A terminal also gets it as a QR code, if a phone could reach it.
func WriteLink(out io.Writer, link ops.LoginLink, terminal bool) {
	fmt.Fprintln(out, link.URL)
	if !terminal {
		return
	}
	if u, err := url.Parse(link.URL); err == nil && !isLocal(u) {
		writeQR(out, link.URL)
	}
	fmt.Fprintf(out, "This link logs one browser in, until %s. `st2 web link` makes another.\n", link.Expires.Local().Format("15:04"))
}

// writeQR draws two rows of modules a line, black on white whatever the terminal's colours.
func writeQR(out io.Writer, text string) {
	const quietZone = 4
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return // No host name is that long.
	}
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		fmt.Fprint(out, "\x1b[38;5;16;48;5;231m")
		for x := -quietZone; x < code.Size+quietZone; x++ {
			fmt.Fprint(out, blocks[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		fmt.Fprintln(out, "\x1b[m")
	}
}
