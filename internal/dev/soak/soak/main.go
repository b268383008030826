//go:build linux

// Command soak is `make soak`. It is a tool for developers, and is not installed.
package main

import (
	"os"

	"github.com/st2/st2/internal/dev/soak"
)

func main() { os.Exit(soak.Main()) }
