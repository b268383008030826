package main

import (
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/internal/sys/version"
)

// versionFlag serves --version among other arguments. Alone, it is answered
// before a parser is built.
type versionFlag bool

// BeforeReset is kong's earliest hook.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	err := printVersion()
	app.Exit(0)
	return err
}

func printVersion() error {
	_, err := fmt.Println(version.Current().Describe(time.Now()))
	return err
}
