// Package wire is the vocabulary of a session socket: frames, their payloads,
// and the raw Unix sockets that carry them. docs/terminal-protocol.md gives
// the order in which they travel.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Protocol rises when frames are added. Neither side ever needs an equal one:
// both skip frames and keys that they do not know.
const Protocol = 1

// Type is a frame's first byte.
type Type byte

// The frames that every holder speaks.
const (
	Data     Type = 0
	Attach   Type = 1
	Detach   Type = 2
	Resize   Type = 3
	Exit     Type = 4
	Screen   Type = 5
	Peek     Type = 6
	Status   Type = 7
	Geometry Type = 10
)

// The frames of protocol 1.
const (
	Watch       Type = 32
	Stop        Type = 33
	GuardedSend Type = 34
	AwaitClean  Type = 35
	ClearDraft  Type = 36
	// Launch and Launched pass between a launcher and its new holder.
	Launch   Type = 48
	Launched Type = 49
)

// The frames by which a holder comes to know a viewer.
const (
	Traits Type = 40
	Ping   Type = 41
)

// The bits of a Peek payload.
const (
	PeekPlain      = 1 << 0
	PeekScrollback = 1 << 1
	// PeekLive asks for the Screen that an Attach gets, for output to continue.
	PeekLive = 1 << 2
)

// The bits of the byte after an Attach's size.
const (
	AttachMachine = 1 << 0
	// AttachPings promises to answer each Ping with one.
	AttachPings = 1 << 1
)

const (
	// HeaderBytes is the type and the length.
	HeaderBytes = 5
	// MaxPayload bounds one frame.
	MaxPayload = 32 << 20
)

// ErrTooLarge reports a length past MaxPayload. The stream cannot go on.
var ErrTooLarge = errors.New("frame is larger than 32 MiB")

// Frame is one message.
type Frame struct {
	Type    Type
	Payload []byte
}

// JSON makes a frame of one of this package's payload structs.
func JSON[T any](t Type, v T) Frame {
	payload, err := json.Marshal(v)
	if err != nil {
		panic(err) // Payload structs hold only plain data.
	}
	return Frame{t, payload}
}

// Header is what goes before the payload.
func (f Frame) Header() (header [HeaderBytes]byte) {
	header[0] = byte(f.Type)
	binary.BigEndian.PutUint32(header[1:], uint32(len(f.Payload)))
	return header
}

// Append encodes f at the end of dst.
func (f Frame) Append(dst []byte) []byte {
	header := f.Header()
	return append(append(dst, header[:]...), f.Payload...)
}

// Write sends frames in a single write.
func Write(w io.Writer, frames ...Frame) error {
	var data []byte
	for _, f := range frames {
		data = f.Append(data)
	}
	_, err := w.Write(data)
	return err
}

// Cut decodes the frame that data starts with, and says how many bytes it
// spans: 0 while it is incomplete. The payload points into data.
func Cut(data []byte) (Frame, int, error) {
	if len(data) < HeaderBytes {
		return Frame{}, 0, nil
	}
	length := binary.BigEndian.Uint32(data[1:])
	if length > MaxPayload {
		return Frame{}, 0, ErrTooLarge
	}
	end := HeaderBytes + int(length)
	if len(data) < end {
		return Frame{}, 0, nil
	}
	return Frame{Type(data[0]), data[HeaderBytes:end]}, end, nil
}

// Reader takes frames from a stream. Its buffer starts small and grows only as
// bytes arrive, so an idle watch is cheap and a false length costs nothing.
type Reader struct {
	from  io.Reader
	data  []byte
	start int
	room  int
}

const (
	firstRoom = 128
	fullRoom  = 64 << 10
)

// NewReader reads frames from r.
func NewReader(r io.Reader) *Reader { return &Reader{from: r, room: firstRoom} }

// Next returns a frame that is valid until the next call. A stream that ends
// between frames gives io.EOF.
func (r *Reader) Next() (Frame, error) {
	for {
		f, n, err := Cut(r.data[r.start:])
		if n > 0 || err != nil {
			r.start += n
			return f, err
		}
		if r.start > 0 {
			r.data, r.start = r.data[:copy(r.data, r.data[r.start:])], 0
		}
		r.data = slices.Grow(r.data, r.room)
		n, err = r.from.Read(r.data[len(r.data):cap(r.data)])
		r.data = r.data[:len(r.data)+n]
		switch {
		case n > 0 && len(r.data) == cap(r.data):
			r.room = min(r.room*8, fullRoom)
		case n > 0 || err == nil:
		case errors.Is(err, io.EOF) && len(r.data) > 0:
			return Frame{}, io.ErrUnexpectedEOF
		default:
			return Frame{}, err
		}
	}
}

// Buffered reports whether Next would return without reading.
func (r *Reader) Buffered() bool {
	_, n, err := Cut(r.data[r.start:])
	return n > 0 || err != nil
}

// Size is a terminal's extent in cells.
type Size struct{ Rows, Cols uint16 }

// DefaultSize applies where there is no terminal to ask.
var DefaultSize = Size{Rows: 24, Cols: 80}

// Valid is false for a size of 0, which terminals report when they have none.
func (s Size) Valid() bool { return s.Rows > 0 && s.Cols > 0 }

// Frame makes an Attach, Resize or Geometry frame.
func (s Size) Frame(t Type) Frame {
	return Frame{t, binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, s.Rows), s.Cols)}
}

// Size decodes an Attach, Resize or Geometry frame. A short one is not Valid.
func (f Frame) Size() Size {
	if len(f.Payload) < 4 {
		return Size{}
	}
	return Size{binary.BigEndian.Uint16(f.Payload), binary.BigEndian.Uint16(f.Payload[2:])}
}

// Flags returns the payload's byte at offset, or 0 if the sender left it out.
func (f Frame) Flags(offset int) byte {
	if len(f.Payload) <= offset {
		return 0
	}
	return f.Payload[offset]
}

// ExitFrame carries an exit code.
func ExitFrame(code int) Frame {
	return Frame{Exit, binary.BigEndian.AppendUint32(nil, uint32(int32(code)))}
}

// ExitCode decodes an Exit frame.
func (f Frame) ExitCode() (int, error) {
	if len(f.Payload) < 4 {
		return 0, fmt.Errorf("cannot read an exit code from %d bytes", len(f.Payload))
	}
	return int(int32(binary.BigEndian.Uint32(f.Payload))), nil
}
