package main

import (
	"flag"
	"io"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/cmd/internal/companion"
	"github.com/st2/st2/internal/sys/scope"
)

// launch is a command line from spec.Lower. It has either ding or driver.
type launch struct {
	catalog string
	host    spec.Host
	ding    *companion.Ding
	driver  *companion.Driver
}

// parseLaunch leaves help, defaults and mistakes to st2, whose parser would take a tenth of this process's memory.
func parseLaunch(args []string) (l launch, ok bool) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar((*string)(&l.host), "host", "", "")
	switch {
	case len(args) > 0 && args[0] == "ding":
		l.ding, ok = parseDing(flags, args[1:])
	case len(args) > 3 && args[0] == "--catalog" && args[2] == "driver":
		l.catalog = args[1]
		l.driver, ok = parseDriver(flags, args[3], args[4:])
	}
	l.host = scope.Host(l.host)
	return l, ok && catalog.CheckHost(l.host) == nil
}

func parseDing(flags *flag.FlagSet, args []string) (*companion.Ding, bool) {
	var d companion.Ding
	flags.StringVar(&d.Identity, "identity", "", "")
	flags.StringVar((*string)(&d.AgentID), "agent-id", "", "")
	flags.StringVar(&d.Root, "root", "", "")
	return &d, flags.Parse(args) == nil && flags.NArg() == 0 && (d.Identity == "") != (d.AgentID == "")
}

func parseDriver(flags *flag.FlagSet, verb string, args []string) (*companion.Driver, bool) {
	d := companion.Driver{Verb: verb}
	flags.StringVar((*string)(&d.Agent), "agent-id", "", "")
	flags.StringVar((*string)(&d.RuntimeID), "runtime-id", "", "")
	flags.StringVar((*string)(&d.Deliver), "deliver", "", "")
	flags.BoolVar(&d.AllowBus, "allow-bus", false, "")
	flags.Func("allow", "", func(commands string) error {
		d.Allow = append(d.Allow, strings.Split(commands, ",")...)
		return nil
	})
	end := slices.Index(args, "--")
	if end < 0 {
		return nil, false
	}
	d.Argv = args[end+1:]
	return &d, flags.Parse(args[:end]) == nil && flags.NArg() == 0 && len(d.Argv) > 0 && d.Check() == nil
}
