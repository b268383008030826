//go:build linux

package soak

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/st2/st2/internal/daemon/control"
)

// gauge is one figure of one kind of process.
type gauge struct {
	of, what string
	// slack is the growth that is not a leak: heaps and thread pools fill up before they level off.
	slack int
}

// growth holds samples from the part of the run in which one supervisor lives.
type growth map[gauge][]int

const leastSamples = 8

func (g growth) sample(c *checker) {
	var holders, companions []int
	for _, a := range c.agents {
		if a.bystander() {
			holders = append(holders, c.table.known[a.terminal.live.pid].parent)
			companions = append(companions, a.ding.live.pid)
		}
	}
	g.measure("supervisor", []int{c.supervisor.pid}, 4096, 8)
	g.measure("holder", holders, 2048, 2)
	g.measure("companion", companions, 2048, 2)
	if c.page != nil {
		g.measure("web", []int{c.page.server.pid}, 8192, 16)
	}
	if reply, err := control.Ask(c.scope, control.Request{Op: control.Status}, control.Prompt); err == nil {
		g.add(gauge{"supervisor", "goroutines", 16}, reply.Goroutines)
	}
}

func (g growth) add(to gauge, n int) { g[to] = append(g[to], n) }

// measure records the mean of some processes.
func (g growth) measure(of string, pids []int, slackKiB, slack int) {
	var memory, descriptors, threads int
	for _, pid := range pids {
		open, _ := os.ReadDir(procFile(pid, "fd"))
		descriptors += len(open)
		memory += statusField(pid, "RssAnon")
		threads += statusField(pid, "Threads")
	}
	g.add(gauge{of, "KiB", slackKiB}, memory/len(pids))
	g.add(gauge{of, "descriptors", slack}, descriptors/len(pids))
	g.add(gauge{of, "threads", slack}, threads/len(pids))
}

// judge compares the second quarter of the samples with the last. Medians ignore bursts of work.
func (g growth) judge() (lines []string, err error) {
	median := func(samples []int) int { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
	for key, samples := range g {
		n := len(samples)
		if n < leastSamples {
			lines = append(lines, fmt.Sprintf("skipped: %s %s, because the run is too short", key.of, key.what))
			continue
		}
		early, late := median(samples[n/4:n/2]), median(samples[n-n/4:])
		line := fmt.Sprintf("%s %s: %d, then %d", key.of, key.what, early, late)
		if lines = append(lines, line); late > early+key.slack {
			err = errors.Join(err, errors.New("leak: "+line))
		}
	}
	slices.Sort(lines)
	return lines, err
}
