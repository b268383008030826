package limits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/ptyd/wire"
)

func TestTheFrameLimitHoldsFromBothSides(t *testing.T) {
	t.Parallel()
	const most = 32 * mib
	h := testkit.NewHome(t)
	program := fmt.Sprintf("stty raw -echo; echo ready; head -c %d | wc -c; exec cat", most)
	h.Run("sh", "-c", fmt.Sprintf("ulimit -d %d && exec pty run --root r -d --id t -- sh -c '%s'", capKiB, program))
	shows := func(text string) { h.Run("pty", "peek", "--root", "r", "--plain", "--wait", text, "-t", "60", "t") }
	send := func(length uint32, payload []byte) *os.File {
		socket, err := wire.Dial(t.Context(), filepath.Join(h.Dir, "r", "t.sock"))
		if err == nil {
			t.Cleanup(func() { _ = socket.Close() })
			_ = socket.SetDeadline(time.Now().Add(testkit.Patience))
			_, err = socket.Write(append(binary.BigEndian.AppendUint32([]byte{byte(wire.Data)}, length), payload...))
		}
		if err != nil {
			t.Fatalf("cannot send a frame of %d bytes: %v", length, err)
		}
		return socket
	}
	shows("ready")
	for _, length := range []uint32{most + 1, vast - 1} {
		if _, err := send(length, []byte("x")).Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a frame of %d bytes gives %v, and not a closed connection", length, err)
		}
	}
	send(most, bytes.Repeat([]byte("x"), most))
	shows(fmt.Sprint(most))
	if screen := h.Run("pty", "peek", "--root", "r", "--plain", "t"); strings.Contains(screen, "x") {
		t.Errorf("a refused frame was typed:\n%s", screen)
	}
}
