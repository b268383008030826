//go:build linux

package soak

import (
	"context"
	"fmt"
	"os"
	"syscall"
)

// sabotage breaks one guarantee behind the checker's back. Each is named as the checker reports it.
type sabotage string

var sabotages = []sabotage{"duplicate", "orphan", "disturbed", "lost task", "lost message", "repeated message", "repeated notice"}

func (s *soak) commit(crime sabotage) error {
	a := s.agents[0]
	if crime == "orphan" || crime == "lost task" || crime == "lost message" {
		s.patience = 2 * steadyRounds // These show only when it has run out.
	}
	switch crime {
	case "":
		return nil
	case "duplicate":
		return s.command(context.Background(), s.self, workerArg, s.dir, a.job.name, string(plain)).Start()
	case "orphan":
		return s.command(context.Background(), "/bin/sh", "-c", "sleep 3600 &").Run()
	case "disturbed":
		return s.run("pty", "kill", "--root", s.scope.Catalog+"/pty", a.name)
	case "lost task":
		a.job.doom()
		defer a.job.live.signal(syscall.SIGKILL)
		return os.WriteFile(poisonFile(s.dir, a.job.name), nil, 0o600)
	case "lost message":
		s.mail.write(a, a).accepted = true
		return nil
	case "repeated message":
		m := s.mail.write(a, a)
		if err := s.send(m); err != nil {
			return err
		}
		return s.run("st2", "message", "send", host+"."+a.name, "--as", "stranger", "-m", m.token)
	case "repeated notice":
		const notice = "[DING] new st2 message: [id:abcdef] soak (from nobody); check your inbox\r"
		return s.run("pty", "send", "--root", s.scope.Catalog+"/pty", a.name, notice+notice)
	}
	return fmt.Errorf("cannot sabotage %q: choose one of %q", crime, sabotages)
}
