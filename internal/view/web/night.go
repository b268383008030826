package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

// chartWidth is the number of steps across a chart. It bounds a lane's size, however much has happened.
const chartWidth = 1000

// period is a length of time that the night can be shown for, with the step of its axis.
type period struct {
	Name         string
	length, tick time.Duration
}

var periods = []period{
	{"1h", time.Hour, 10 * time.Minute}, {"12h", 12 * time.Hour, 2 * time.Hour},
	{"24h", 24 * time.Hour, 4 * time.Hour}, {"7d", 7 * 24 * time.Hour, 24 * time.Hour},
}

const defaultPeriod = 1

type night struct {
	Periods        []period
	Period         string
	Ticks          []tick
	Lanes          []laneView
	Worked, Waited string
	Faults         int
	Tokens         tokenChart
}

type tick struct {
	X    string
	Time time.Time
}

type laneView struct {
	Path, Label, Worked, Summary string
	Bands                        []band
	Faults                       []faultMark
}

// band is the SVG path of all of a lane's spans in one tone.
type band struct{ Tone, Path string }

type faultMark struct{ X, Summary string }

// axis places times on a chart.
type axis struct{ from, to time.Time }

func (a axis) x(t time.Time) int {
	return int(chartWidth * t.Sub(a.from).Seconds() / a.to.Sub(a.from).Seconds())
}

func (a axis) percent(t time.Time) string {
	return fmt.Sprintf("%.1f%%", 100*float64(a.x(t))/chartWidth)
}

func nightPage(v *visit) content {
	p, now := periods[defaultPeriod], time.Now()
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == v.request.FormValue("last") }); i >= 0 {
		p = periods[i]
	}
	n, scale := night{Periods: periods, Period: p.Name}, axis{now.Add(-p.length), now}
	for t := time.Date(now.Year(), now.Month(), now.Day()-7, 0, 0, 0, 0, now.Location()); t.Before(now); t = t.Add(p.tick) {
		if t.After(scale.from) {
			n.Ticks = append(n.Ticks, tick{scale.percent(t), t})
		}
	}
	var worked, waited time.Duration
	for _, lane := range ops.Timeline(v.fleet, scale.from, scale.to) {
		worked, waited, n.Faults = worked+lane.Spent(fleet.Working), waited+lane.Spent(fleet.NeedsYou), n.Faults+len(lane.Faults)
		n.Lanes = append(n.Lanes, v.laneOf(lane, scale))
	}
	n.Worked, n.Waited, n.Tokens = hours(worked), hours(waited), v.tokensOver(scale)
	return content{title: "The night", section: "night", html: render(v.look, "night", n)}
}

func (v *visit) laneOf(lane ops.Lane, scale axis) laneView {
	l := laneView{Path: agentPath(lane.Agent.ID), Label: lane.Agent.Label()}
	var spent []string
	// The most urgent state is drawn last, so that a short wait is not painted over.
	for _, state := range slices.Backward(fleet.States) {
		var path strings.Builder
		drawn := 0
		for _, span := range lane.Spans {
			from := min(scale.x(span.From), chartWidth-1)
			if to := max(scale.x(span.To), from+1); span.State == state && to > drawn {
				fmt.Fprintf(&path, "M%d 0H%dV1H%dz", from, to, from)
				drawn = to
			}
		}
		if drawn > 0 {
			l.Bands = append(l.Bands, band{tone(state), path.String()})
			spent = append(spent, string(state)+" "+hours(lane.Spent(state)))
		}
	}
	for _, e := range lane.Faults {
		if x := scale.percent(e.Time.Time); len(l.Faults) == 0 || l.Faults[len(l.Faults)-1].X != x {
			l.Faults = append(l.Faults, faultMark{x, v.fleet.Names.Text(e.Summary)})
		}
	}
	if worked := lane.Spent(fleet.Working); worked > 0 {
		l.Worked = hours(worked)
	}
	l.Summary = strings.Join(append(spent, human.Count(len(lane.Faults), "fault")), ", ")
	return l
}

func hours(d time.Duration) string {
	if d < time.Hour {
		return human.Duration(d)
	}
	return fmt.Sprintf("%dh %02dm", int(d.Hours()), int(d.Minutes())%60)
}
