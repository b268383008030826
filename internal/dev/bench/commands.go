//go:build linux

package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages/bus"
)

const rounds = 21

// reading is the cost of reading files with the plainest tools.
func (l *lab) reading(find string) trial {
	return l.command("sh", "-c", "find "+find+" -type f -print0 | xargs -0 cat")
}

const declarations = "catalog/agents -name resources -prune -o -name 'agent.*'"

// shapesFor keeps the awkward shapes to the sizes that peers run.
func (s *session) shapesFor(agents int, awkward shape) []shape {
	if slices.Contains(s.PeerSizes, agents) {
		return []shape{plain, awkward}
	}
	return []shape{plain}
}

func measureMail(s *session, agents int) {
	for _, form := range s.shapesFor(agents, mixed) {
		s.experiment(fmt.Sprintf("%s with %d", form, agents), func(l *lab) { l.mail(agents, form) })
	}
}

func (l *lab) mail(agents int, form shape) {
	l.declareFleet(agents, form)
	letters, last := min(10*agents, 10_000), agents-1
	inbox := agentDir(last) + "/resources/inbox"
	letter := string(must(bus.Message{From: "lab.a0", Subject: "PR 12", Body: strings.Repeat("Ready for you.\n", 20)}.Encode()))
	for i := range letters {
		l.write(fmt.Sprintf("%s/%d-%06d.md", inbox, 1790000000000+i, i), letter)
	}
	version := l.command("st2", "--version")
	// A command may cost a start, its durable writes and twice the reading.
	within := func(what string, writes int, find string, argv ...string) {
		t := l.medians(rounds, l.command(argv...), version, l.reading(find), func(round int) time.Duration { return l.writeDurably(writes, round) })
		l.report.add(row{
			what: fmt.Sprintf("%s: %s", what, form), unit: "ms", agents: agents, value: t[0],
			against: figure{"allowance", t[1] + 2*t[2] + t[3]}, target: atMost(1),
			others: []figure{{"start", t[1]}, {"reading", t[2]}, {"writes", t[3]}},
		})
	}
	within("`message send` to a full inbox", 2, declarations, sendTo(last)...)
	within("`agents --json`", 0, declarations, "st2", "agents", "--json", "--host", host)
	within(fmt.Sprintf("`message ls` of %d", letters), 0, declarations+" -type f -print0 | xargs -0 cat; find "+inbox, "st2", "message", "ls", agentName(last), "--host", host)

	l.env = append(l.env, "ST_AGENT="+agentID(last), "ST_DECLARATION="+must(filepath.Glob(l.path(agentDir(last), "agent.*")))[0])
	t := l.medians(3*rounds, l.command("st2", "hook", "claude-observe", "PreToolUse"), version, l.command("true"))
	if log := must(os.ReadFile(l.path("errors"))); strings.Contains(string(log), "st2 hook") {
		l.fail("the hook failed") // It says so, but exits with 0.
	}
	l.report.add(row{
		what: fmt.Sprintf("Hook of a tool call: %s", form), unit: "ms", agents: agents, value: t[0],
		against: figure{"`st2 --version`", t[1]}, target: atMost(2), others: []figure{{"`true`", t[2]}},
	})
}

// writeDurably writes so many files, and flushes each and its folder.
func (l *lab) writeDurably(files, round int) time.Duration {
	began := time.Now()
	for i := range files {
		path := l.write(fmt.Sprintf("durable%d/%d", i, round), "Ready for you.\n")
		for _, name := range []string{path, filepath.Dir(path)} {
			f := must(os.Open(name))
			check(f.Sync())
			check(f.Close())
		}
	}
	return time.Since(began)
}

func measureCatalog(s *session, agents int) {
	for _, form := range s.shapesFor(agents, mixed) {
		s.experiment(fmt.Sprintf("edits of %s with %d", form, agents), func(l *lab) { l.edit(agents, form) })
	}
	for _, form := range s.shapesFor(agents, long) {
		s.experiment(fmt.Sprintf("apply of %s with %d", form, agents), func(l *lab) { l.apply(agents, form) })
	}
}

func (l *lab) edit(agents int, form shape) {
	l.declareFleet(agents, form)
	describe := func(round int) time.Duration {
		return l.run("st2", "describe", "--id", agentID(0), "Round "+strconv.Itoa(round))
	}
	publish := func(round int) time.Duration {
		text := declared(agents+round, form).kdl("  argv \"true\"\n")
		source := l.write("new.kdl", text)
		return l.run("st2", "agent", "publish", "--spec", source, "--input-sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(text))), "--expect-absent")
	}
	t := l.medians(9, l.reading(declarations), l.command("st2", "validate", "--host", host), describe, publish)
	add := func(what string, value float64, against figure, bound float64) {
		l.report.add(row{what: fmt.Sprintf("%s: %s", what, form), unit: "ms", agents: agents, value: value, against: against, target: atMost(bound)})
	}
	add("`validate`", t[1], figure{"reading", t[0]}, 2)
	add("`describe`", t[2], figure{"`validate`", t[1]}, 3)
	add("`agent publish`", t[3], figure{"`validate`", t[1]}, 3)
}

func (l *lab) apply(agents int, form shape) {
	l.declareFleet(agents, form)
	l.write("catalog/catalog.kdl", fmt.Sprintf("catalog { pty-root %q; }\n", l.path("pty")))
	var next string
	apply := func(round int) time.Duration {
		next = l.path(fmt.Sprintf("next%d", round))
		before := strings.Fields(l.output("st2", "catalog", "snapshot", "--output", next))[1]
		for _, path := range must(filepath.Glob(next + "/agents/*/*/agent.kdl")) {
			check(os.WriteFile(path, append(must(os.ReadFile(path)), "// Changed.\n"...), 0o644))
		}
		after := l.output("st2", "catalog", "digest", "--prepared", next)
		l.run("sync", "-f", ".")
		return l.run("st2", "catalog", "apply", "--prepared", next, "--input-sha256", after, "--expect-sha256", before)
	}
	t := l.medians(5, apply, func(int) time.Duration {
		return l.run("sh", "-c", `cp -r "$0" "$0.copy" && sync -f .`, next)
	})
	// This comes last, since the files that it frees would slow the copies down.
	bare := l.medians(5, func(round int) time.Duration { return l.replaceAll(next+".copy", next, round) })
	l.report.add(row{
		what: fmt.Sprintf("`catalog apply` of every file: %s", form), unit: "ms", agents: agents, value: t[0],
		against: figure{"`cp -r`, `sync`", t[1]}, others: []figure{{kernel, bare[0]}},
	})
}

// replaceAll does what any checked and durable replacement of a fleet's
// declarations must, and nothing else: read the old and the new, write each,
// flush, rename it over the old one, flush.
func (l *lab) replaceAll(dir, from string, round int) time.Duration {
	paths, temps := must(filepath.Glob(dir+"/agents/*/*/agent.kdl")), l.path(fmt.Sprint("temps", round))
	check(os.Mkdir(temps, 0o700))
	var disk fsys.OS
	temp := func(i int) string { return temps + "/" + strconv.Itoa(i) }
	check(disk.SyncVolume(dir))
	began, errs := time.Now(), make([]error, len(paths))
	fanout.Each(len(paths), func(i int) {
		const largest = 1 << 20
		_, oldErr := disk.ReadFile(paths[i], largest)
		text, err := disk.ReadFile(from+strings.TrimPrefix(paths[i], dir), largest)
		errs[i] = errors.Join(oldErr, err, disk.Create(temp(i), text, 0o644))
	})
	check(errors.Join(errs...))
	check(disk.SyncVolume(dir))
	// Freeing an old file can wait for the disk, so many go at once.
	const atOnce = 32
	var renames errgroup.Group
	for first := range atOnce {
		renames.Go(func() (err error) {
			for i := first; i < len(paths) && err == nil; i += atOnce {
				err = disk.Rename(temp(i), paths[i])
			}
			return err
		})
	}
	check(renames.Wait())
	check(disk.SyncVolume(dir))
	return time.Since(began)
}

func measureRender(s *session, _ int) {
	agents := pick(s, 1000, 2)
	s.experiment("workspaces", func(l *lab) {
		git := l.output("sh", "-c", "command -v git")
		l.write("bin/git", fmt.Sprintf("#!/bin/sh\necho >>%s\nexec %s \"$@\"\n", shellword.Quote(l.path("git-calls")), shellword.Quote(git)))
		l.run("git", "init", "--quiet", "--template=", "empty")
		for i := range agents {
			workspace := l.path("work", agentName(i))
			check(os.CopyFS(workspace, os.DirFS(l.path("empty"))))
			l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl(fmt.Sprintf(`  workspace %q
  argv "true"
  render { file "NOTES.md" "Read your inbox."; json-upsert "settings.json" "{\"a\":1}"; git-exclude "NOTES.md" "settings.json"; }
`, workspace)))
		}
		pass := func() (milliseconds, calls float64) {
			log := l.write("git-calls", "")
			return ms(l.run("st2", "up", "--materialize-only", "--host", host)), float64(len(must(os.ReadFile(log))))
		}
		firstTime, firstCalls := pass()
		nextTime, nextCalls := pass()
		l.report.add(row{what: "A pass over rendered workspaces", unit: "ms", agents: agents, value: nextTime, others: []figure{{"first pass", firstTime}}})
		l.report.add(row{what: "Git in that pass", unit: "runs", agents: agents, value: nextCalls, target: atMost(0), others: []figure{{"first pass", firstCalls}}})
	})
}

func measureSim(s *session, _ int) {
	seeds := pick(s, 1000, 2)
	s.experiment("seeds", func(l *lab) {
		took := l.run("st2", "sim", "--seed", "1", "--runs", strconv.Itoa(seeds))
		s.report.add(row{what: fmt.Sprintf("100,000 seeds, at the rate of %d", seeds), unit: "min", value: took.Minutes() * 100_000 / float64(seeds), target: atMost(10)})
	})
}
