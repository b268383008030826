package main

import (
	"bufio"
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
