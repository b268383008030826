package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/messages/bus"
)

// stdinWord stands for standard input wherever text is taken.
const stdinWord = "-"

// prose is a flag's or an argument's text, taken byte for byte, even if it
// starts with a dash as a list in Markdown does.
type prose struct {
	text         string
	given, piped bool
}

func (p *prose) Decode(ctx *kong.DecodeContext) (err error) {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("expected a value")
	}
	*p, err = readProse(fmt.Sprint(token.Value))
	return err
}

// exactString keeps bytes that are not UTF-8, which kong would replace unseen.
func exactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	target.SetString(token.String())
	return err
}

func readProse(word string) (prose, error) {
	if word != stdinWord {
		return prose{text: word, given: true}, nil
	}
	text, err := readStdinBody()
	return prose{text: string(text), given: true, piped: true}, err
}

// line is the text without the line ending that echo or an editor has added.
func (p prose) line() string {
	if p.piped {
		return strings.TrimRight(p.text, "\r\n")
	}
	return p.text
}

// optional is line, or nil if none was given.
func (p prose) optional() *string {
	if !p.given {
		return nil
	}
	return new(p.line())
}

// orStdin reads the text, or standard input if none was given.
func (p prose) orStdin() (io.Reader, error) {
	if p.given {
		return strings.NewReader(p.text), nil
	}
	return takeStdin()
}

// stdinTaken is set once some text has claimed standard input.
var stdinTaken bool

func takeStdin() (io.Reader, error) {
	if stdinTaken {
		return nil, usageError("standard input can give only one text: write the other out")
	}
	stdinTaken = true
	return os.Stdin, nil
}

// readStdinBody reads one byte past the limit, so that the bus refuses it.
func readStdinBody() ([]byte, error) {
	in, err := takeStdin()
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(in, bus.MaxBodyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	}
	return body, nil
}
