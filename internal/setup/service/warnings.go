package service

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
)

// Warnings lists what would make the service behave unlike `st2 up` in this shell.
func (u Unit) Warnings(ctx context.Context, snapshot *catalog.Snapshot) []string {
	var warnings []string
	if !lingers(ctx) {
		warnings = append(warnings, "lingering is not on, so the supervisor and its agents end when you log out; run `loginctl enable-linger`")
	}
	if _, err := proc.FindScopes(ctx); err != nil {
		warnings = append(warnings, fmt.Sprintf("%v; agents still outlive the service, but share its %d MB of memory: raise --memory-max-mb", err, u.MemoryMB))
	}
	if names := u.lacking(ctx, snapshot); len(names) > 0 {
		warnings = append(warnings, fmt.Sprintf("the service lacks $%s, which the catalog uses; set each with Environment= in `systemctl --user edit %s`",
			strings.Join(names, ", $"), Name))
	}
	return warnings
}

// lingers reports that the user's services outlive their last login.
func lingers(ctx context.Context) bool {
	linger, err := output(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	return err == nil && strings.TrimSpace(linger) == "Linger=yes"
}

// lacking lists the variables that launches would read here, and not find in the service.
func (u Unit) lacking(ctx context.Context, snapshot *catalog.Snapshot) []string {
	has := u.environment()
	manager, _ := output(ctx, "systemctl", "--user", "show-environment") // Without it, only the unit's own are known.
	for line := range strings.Lines(manager + "\nHOME=\nUSER=\nLOGNAME=\nSHELL=\nXDG_RUNTIME_DIR=") {
		name, _, _ := strings.Cut(line, "=")
		has.Set(name, "")
	}
	lacks := map[string]bool{}
	c := catalog.ProcessContext(u.Catalog, snapshot.Settings)
	c.Ambient = func(name string) (string, bool) {
		value, here := os.LookupEnv(name)
		if _, there := has.Get(name); here && !there {
			lacks[name] = true
		}
		return value, here
	}
	snapshot.Settings.CatalogPTYRoot(u.Catalog, c.Ambient)
	for _, a := range snapshot.Fleet.OnHost(snapshot.Host) {
		for i, task := range a.Tasks {
			launch, _ := spec.Lower(a, &a.Tasks[i], c) // Only its look-ups matter.
			spec.Expand(task.Command, launch.Env.Over(c.Ambient))
		}
		for _, op := range a.Render {
			spec.Expand(op.Source+" "+op.Dest+" "+op.Content, c.RenderVars(a))
		}
	}
	return slices.Sorted(maps.Keys(lacks))
}
