package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func TestEncodings(t *testing.T) {
	for want, f := range map[string]Frame{
		"\x00\x00\x00\x00\x02hi":               {Data, []byte("hi")},
		"\x0a\x00\x00\x00\x04\x00\x18\x01\x2c": Size{24, 300}.Frame(Geometry),
		"\x04\x00\x00\x00\x04\xff\xff\xff\xff": ExitFrame(-1),
	} {
		if got := string(f.Append(nil)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if code, _ := ExitFrame(-1).ExitCode(); code != -1 {
		t.Errorf("exit code %d, want -1", code)
	}
}

func TestFalseLengthCostsNothing(t *testing.T) {
	r := NewReader(bytes.NewReader([]byte{0, 2, 0, 0, 0, 'x'}))
	if _, err := r.Next(); !errors.Is(err, io.ErrUnexpectedEOF) || cap(r.data) > 1<<10 {
		t.Errorf("got %v with a buffer of %d bytes", err, cap(r.data))
	}
	if _, err := NewReader(bytes.NewReader([]byte{0, 2, 0, 0, 1})).Next(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v for one byte past the limit", err)
	}
}

// However a stream is split, its frames encode back to the bytes they came from.
func FuzzFrames(f *testing.F) {
	f.Add(ExitFrame(3).Append(Size{1, 2}.Frame(Attach).Append(nil)))
	f.Add(Frame{Data, make([]byte, 700)}.Append([]byte{99, 0, 0, 0, 0}))
	f.Add([]byte{0, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			r := NewReader(split(bytes.NewReader(stream)))
			var again []byte
			frame, err := r.Next()
			for ; err == nil; frame, err = r.Next() {
				_, _ = frame.Size(), frame.Flags(4)
				_, _ = frame.ExitCode()
				again = frame.Append(again)
			}
			_, whole, _ := Cut(stream[len(again):])
			if !bytes.HasPrefix(stream, again) || whole > 0 || errors.Is(err, io.EOF) != (len(again) == len(stream)) {
				t.Fatalf("read %q of %q, then %v", again, stream, err)
			}
		}
	})
}
