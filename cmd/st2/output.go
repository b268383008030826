package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// jsonFlag is embedded by every command that lists or reports.
type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// show prints an operation's result: as one line of JSON, or else by text.
func show[T any](f jsonFlag, result T, err error, text func(io.Writer, T)) error {
	switch {
	case err != nil:
		return err
	case f.JSON:
		return printJSON(result)
	}
	return printBuffered(func(out io.Writer) { text(out, result) })
}

// printBuffered saves a listing a system call for each row, and lets a short one leave in one write.
func printBuffered(rows func(out io.Writer)) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	rows(out)
	return out.Flush()
}

// printLine prints a result that is one word or number.
func printLine[T any](result T, err error) error {
	if err == nil {
		_, err = fmt.Println(result)
	}
	return err
}

// showPartial is show for a result that counts even with an error, if some of the work was done.
func showPartial[T any](f jsonFlag, result T, done int, err error, text func(io.Writer, T)) error {
	if err != nil && done == 0 {
		return err
	}
	return errors.Join(err, show(f, result, nil, text))
}

// withNotes gives a view standard error for its complaints.
func withNotes[T any](text func(out, notes io.Writer, result T)) func(io.Writer, T) {
	return func(out io.Writer, result T) { text(out, os.Stderr, result) }
}
