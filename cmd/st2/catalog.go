package main

type catalogCmd struct {
	Graph  graphCmd  `cmd:"" help:"Show who supervises whom."`
	Backup backupCmd `cmd:"" help:"Save the declarations, mail and context in one file."`
	catalogWriters
}

func (catalogCmd) Help() string { return "Example: st2 catalog graph" }
