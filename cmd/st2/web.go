package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/view/web"
)

type webCmd struct {
	hostFlag
	jsonFlag
	Serve  webServeCmd  `cmd:"" default:"withargs" help:"Serve the page, and print a link that logs one browser in (the default)."`
	Link   webLinkCmd   `cmd:"" help:"Print another link to the page."`
	Revoke webRevokeCmd `cmd:"" help:"End every login, and every unused link."`
}

func (*webCmd) Help() string {
	return `Whoever is logged in acts as the operator. A link works once, within five minutes.

Example: st2 web --listen 127.0.0.1:0`
}

func (c *webCmd) open(g *globals) (scope.Scope, ops.Logins, error) {
	s, err := g.scope("", c.hostFlag)
	if err != nil {
		return s, ops.Logins{}, err
	}
	logins, err := ops.OpenLogins(s, spec.AgentID(os.Getenv(spec.EnvAgent)))
	return s, logins, err
}

func writeLoginLink(out io.Writer, link ops.LoginLink) {
	web.WriteLink(out, link, term.IsTerminal(int(os.Stdout.Fd())))
}

type webServeCmd struct {
	Listen    string `default:"127.0.0.1:7352" placeholder:"ADDRESS" help:"Where to listen. Port 0 picks one. Any address but loopback needs TLS. Default: ${default}."`
	ReadOnly  bool   `help:"Show everything, and change nothing."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"The address at which browsers reach the page, as behind tailscale serve."`
	TLSCert   string `name:"tls-cert" placeholder:"FILE" and:"tls" help:"A certificate chain, in PEM."`
	TLSKey    string `name:"tls-key" placeholder:"FILE" and:"tls" help:"Its private key."`
}

func (*webServeCmd) Help() string { return "Example: st2 web --public-url https://lab.example.ts.net" }

func (c *webServeCmd) Run(g *globals, parent *webCmd) error {
	s, logins, err := parent.open(g)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	options := web.Options{Scope: s, Logins: logins, Listen: c.Listen, PublicURL: c.PublicURL, CertFile: c.TLSCert, KeyFile: c.TLSKey, ReadOnly: c.ReadOnly}
	return web.Serve(ctx, options, func(link ops.LoginLink) error { return show(parent.jsonFlag, link, nil, writeLoginLink) })
}

type webLinkCmd struct{}

func (*webLinkCmd) Help() string { return "Example: st2 web link" }

func (*webLinkCmd) Run(g *globals, parent *webCmd) error {
	_, logins, err := parent.open(g)
	if err != nil {
		return err
	}
	link, err := logins.Link()
	return show(parent.jsonFlag, link, err, writeLoginLink)
}

type webRevokeCmd struct{}

func (*webRevokeCmd) Help() string { return "Example: st2 web revoke" }

func (*webRevokeCmd) Run(g *globals, parent *webCmd) error {
	_, logins, err := parent.open(g)
	if err != nil {
		return err
	}
	revoked, err := logins.RevokeAll()
	return show(parent.jsonFlag, revoked, err, func(out io.Writer, r ops.Revoked) {
		fmt.Fprintln(out, "ended", human.Count(r.Logins, "login"))
	})
}
