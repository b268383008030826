//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// sabotage breaks one guarantee behind the checker's back. Each is named as the checker reports it.
type sabotage string

var sabotages = []sabotage{
	"duplicate", "orphan", "disturbed", "lost task", "lost message", "repeated message", "repeated notice",
	"repeated slot", "repeated job", "lost job", "lost item", "repeated item", "wrong history", "stale page",
}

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
	case "repeated slot":
		const slot = "---\nfrom: nobody\nevent-id: 2020-01-01T00:00:00Z\n---\nagain\n"
		return errors.Join(s.drop(a, "1577836800000-aaaaaa.md", slot), s.drop(a, "1577836800000-bbbbbb.md", slot), s.send(s.mail.write(a, a)))
	case "repeated job":
		s.operator.job("1").finished = true
		return s.run("st2", "job", "add", "twice", "--host", host, "--role", role)
	case "lost job":
		s.operator.job("1")
		return nil
	case "lost item":
		s.operator.notes["unsent"] = &note{accepted: true}
		return nil
	case "repeated item":
		defer func() { s.operator.notes["note-0-end"].done = true }()
		return s.writeToOperator()
	case "wrong history":
		return errors.Join(s.send(s.mail.write(a, a)), os.RemoveAll(s.scope.HistoryDir()))
	case "stale page":
		s.page.close()
		return nil
	}
	return fmt.Errorf("cannot sabotage %q: choose one of %q", crime, sabotages)
}

// drop puts a file in an inbox by hand.
func (s *soak) drop(a *agent, name, text string) error {
	inbox, temp := filepath.Join(s.folder(a), "resources", "inbox"), filepath.Join(s.disk, name)
	return errors.Join(os.MkdirAll(inbox, 0o700), os.WriteFile(temp, []byte(text), 0o600), os.Rename(temp, filepath.Join(inbox, name)))
}
