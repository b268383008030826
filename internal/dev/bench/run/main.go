//go:build linux

// Command run is `make bench`. It is not shipped.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/internal/dev/bench"
)

type flags struct {
	Bin       string   `default:"bin" type:"existingdir" help:"The folder of st2 and pty."`
	Dir       string   `type:"existingdir" help:"Where to work. Default: the temporary folder."`
	Groups    []string `default:"${groups}" help:"What to measure, of ${groups}."`
	Sizes     []int    `default:"10,100,1000,10000" help:"The numbers of agents."`
	Peers     []string `default:"${peers}" help:"What to compare with, of ${peers}."`
	PeerSizes []int    `default:"1000" help:"The sizes at which other supervisors, awkward fleets and st2 top run too."`
	Quick     bool     `help:"Take one short sample of each figure."`
}

func (f flags) Validate() error {
	for _, size := range f.Sizes {
		if size < 2 {
			return fmt.Errorf("cannot measure a fleet of %d: it takes two agents", size)
		}
	}
	return nil
}

func main() {
	bench.Main()
	var f flags
	cli := kong.Parse(&f, kong.Name("bench"), kong.Description("Times st2 beside its peers, and prints a Markdown table."),
		kong.Vars{"groups": strings.Join(bench.GroupNames(), ","), "peers": strings.Join(bench.PeerNames(), ",")})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	report, err := bench.Run(ctx, bench.Options{
		Bin: f.Bin, Dir: f.Dir, Groups: f.Groups, Peers: f.Peers, Sizes: f.Sizes, PeerSizes: f.PeerSizes, Quick: f.Quick, Progress: os.Stderr,
	})
	if report != nil {
		report.Markdown(os.Stdout)
	}
	cli.FatalIfErrorf(err)
}
