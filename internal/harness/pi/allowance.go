package pi

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/proc"
)

const overlaysVariable = "PI_CONFIG_FILES"

// allowBus returns OMP's flag for an overlay of its settings. An overlay's list
// of patterns may replace the user's, so it repeats them. The first match wins.
func (d *driver) allowBus(ctx context.Context, start harness.Start) ([]string, error) {
	d.Tidy(d.RenderedAllowance(".omp/settings.json", `{"bash": {"patterns": [%s]}}`, `{"match": "st2 %s*", "approval": "allow"}`))
	if d.Allowed == nil {
		return nil, nil
	}
	own, err := ownPatterns(ctx, start)
	if err != nil {
		return nil, fmt.Errorf("cannot read OMP's bash.patterns, which allow-bus adds to: %w", err)
	}
	var aboutSt2, others []string
	for _, pattern := range own {
		if strings.Contains(string(pattern), `"st2 `) {
			aboutSt2 = append(aboutSt2, string(pattern))
		} else {
			others = append(others, string(pattern))
		}
	}
	patterns := slices.Concat(aboutSt2, harness.Each(`{"match": "st2 %s", "approval": "allow"}`, d.Allowed),
		harness.Each(`{"match": "st2 %s *", "approval": "allow"}`, d.Allowed), others)
	path, err := d.WriteFile("omp-config.yml", `{"bash": {"patterns": [`+strings.Join(patterns, ", ")+"]}}\n")
	return []string{"--config=" + path}, err
}

// ownPatterns asks OMP, which alone knows all of its layers.
func ownPatterns(ctx context.Context, start harness.Start) ([]json.RawMessage, error) {
	argv := start.Program(spec.OMP)
	for _, profile := range start.Values("--profile") {
		argv = append(argv, "--profile="+profile)
	}
	overlays := strings.Join(append([]string{os.Getenv(overlaysVariable)}, start.Values("--config")...), ":")
	result, err := proc.Helper{
		Argv: append(argv, "config", "get", "bash.patterns", "--json"), Env: append(os.Environ(), overlaysVariable+"="+overlays), Limit: time.Minute,
	}.Run(ctx)
	var setting struct{ Value []json.RawMessage }
	if err == nil {
		err = json.Unmarshal(result.Stdout.Bytes, &setting)
	}
	return setting.Value, err
}
