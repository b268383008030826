package ops

import (
	"strconv"
	"time"

	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// UsageSeries adds up the tokens of each of so many steps from a time on, and of all of them.
// With an error, it holds what could be read.
func UsageSeries(s scope.Scope, from time.Time, step time.Duration, steps int) (series []Tokens, total Tokens, err error) {
	sums, err := addUp(usage.Open(bus.Real(), s), from, func(r usage.Record) string {
		return strconv.Itoa(int(r.Time.Time().Sub(from) / step))
	})
	var all sum
	for i := range steps {
		each := sums[strconv.Itoa(i)]
		series, all = append(series, *each.tokens()), all.plus(each)
	}
	return series, *all.tokens(), err
}
