package main

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// author opens the selected catalog for changes.
func (g *globals) author(host hostFlag) (author.Catalog, error) {
	root, err := g.catalog("")
	return authorAt(root, host.host()), err
}

func authorAt(root string, host spec.Host) author.Catalog {
	return author.Catalog{
		FS: fsys.OS{}, Root: root, Host: host, Launch: catalog.ProcessContext(root, spec.DefaultSettings()),
		Now: time.Now, Random: rand.Reader, Workers: runtime.GOMAXPROCS(0),
	}
}

// receiptFlag is embedded by commands that report with a receipt.
type receiptFlag struct {
	JSON bool `help:"Print the receipt as JSON."`
}

// printReceipt writes an indented receipt, or else the words on one line.
func printReceipt[T any](f receiptFlag, receipt T, words ...any) error {
	if !f.JSON {
		_, err := fmt.Println(words...)
		return err
	}
	return printIndentedJSON(receipt)
}

type agentCmd struct {
	New          agentNewCmd     `cmd:"" help:"Declare a new agent."`
	Address      addressCmd      `cmd:"" help:"Set or clear an agent's address."`
	DesiredState desiredStateCmd `cmd:"" help:"Suspend, retire or resume an agent."`
	Digest       agentDigestCmd  `cmd:"" help:"Print the digest of a spec or a bundle."`
	Publish      publishCmd      `cmd:"" help:"Create or replace one declaration."`
}

func (agentCmd) Help() string { return "Example: st2 agent new clock -- watch date" }
