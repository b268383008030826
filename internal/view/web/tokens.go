package web

import (
	"fmt"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

// tokenBars is the number of bars across the chart.
const tokenBars = 48

type tokenChart struct {
	Total, Peak, Step string
	Bars              []tokenBar
	Err               error
}

// tokenBar is measured in steps across, and in percent of the highest bar from the top.
type tokenBar struct {
	X                 int
	Top, Fresh, Whole float64
	Summary           string
}

func (v *visit) tokensOver(scale axis) tokenChart {
	step := scale.to.Sub(scale.from) / tokenBars
	series, total, err := ops.UsageSeries(v.Scope, scale.from, step, tokenBars)
	var peak int64
	for _, t := range series {
		peak = max(peak, t.Total)
	}
	chart := tokenChart{Total: human.Tokens(total.Total), Peak: human.Tokens(peak), Step: hours(step), Err: err}
	if step < 5*time.Minute {
		chart.Step = fmt.Sprintf("%.0fs", step.Seconds())
	}
	for i, t := range series {
		if t.Total == 0 {
			continue
		}
		percent := func(n int64) float64 { return float64(1000*n/peak) / 10 }
		chart.Bars = append(chart.Bars, tokenBar{
			X: i, Top: 100 - percent(t.Total), Whole: percent(t.Total), Fresh: percent(t.Total - t.Cached),
			Summary: fmt.Sprintf("%s in, %s cached, %s out", human.Tokens(t.Input), human.Tokens(t.Cached), human.Tokens(t.Output)),
		})
	}
	return chart
}
