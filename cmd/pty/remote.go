package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/st2/st2/ptyd/remote"
)

type remoteServeCmd struct {
	Socket string `xor:"on" required:"" placeholder:"PATH" help:"Listen on this Unix socket."`
	Stdio  bool   `xor:"on" required:"" help:"Serve one connection on standard input and output."`
}

func (*remoteServeCmd) Help() string {
	return "Whoever can connect can type into every session.\n\nExample: pty remote-serve --socket ~/.pty-remote.sock"
}

func (c *remoteServeCmd) Run(g *globals) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if c.Stdio {
		return remote.ServeOne(ctx, g.client(), os.Stdin, os.Stdout)
	}
	return remote.Serve(ctx, g.client(), c.Socket)
}
