package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/scope"
)

// globals are the flags that every command takes.
type globals struct {
	Catalog string      `help:"The catalog folder. Default: $CATALOG, else st2/default/catalog in the state folder." placeholder:"PATH"`
	Version versionFlag `short:"V" help:"Print the version."`
}

// catalog resolves the selected catalog. other is a command's second way of
// naming it, a positional or --root, and may be empty.
func (g *globals) catalog(other string) (string, error) {
	if other != "" && g.Catalog != "" {
		return "", usageError("the catalog is named twice: drop --catalog or the other path")
	}
	return scope.Catalog(g.Catalog + other)
}

// hostFlag is embedded by commands that act for one host.
type hostFlag struct {
	Host spec.Host `help:"The logical host. Default: this machine's short name." placeholder:"HOST"`
}

// AfterApply is called by kong.
func (f hostFlag) AfterApply() error { return catalog.CheckHost(f.host()) }

func (f hostFlag) host() spec.Host { return scope.Host(f.Host) }

// printJSON writes v as one line.
func printJSON[T any](v T) error { return encodeJSON(os.Stdout, v, "") }

// printIndentedJSON writes v for people to read too.
func printIndentedJSON[T any](v T) error { return encodeJSON(os.Stdout, v, "  ") }

// printJSONList is printJSON for a long list, which it encodes on every core.
func printJSONList[T any](list []T) error {
	lines, errs := make([]bytes.Buffer, len(list)), make([]error, len(list))
	fanout.Each(len(list), func(i int) { errs[i] = encodeJSON(&lines[i], list[i], "") })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return printBuffered(func(out io.Writer) {
		fmt.Fprint(out, "[")
		for i := range lines {
			if i > 0 {
				fmt.Fprint(out, ",")
			}
			_, _ = out.Write(bytes.TrimSuffix(lines[i].Bytes(), []byte("\n"))) // Flushing reports the error.
		}
		fmt.Fprintln(out, "]")
	})
}

func encodeJSON[T any](w io.Writer, v T, indent string) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	out.SetIndent("", indent)
	return out.Encode(v)
}
