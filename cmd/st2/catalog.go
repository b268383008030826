package main

type catalogCmd struct {
	Graph graphCmd `cmd:"" help:"Show who supervises whom."`
	catalogWriters
}

func (catalogCmd) Help() string { return "Example: st2 catalog graph" }
