package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

type tagCmd struct {
	Remove []string `name:"rm" sep:"none" placeholder:"K" help:"Remove a tag."`
	refArg
	Set []string `arg:"" optional:"" sep:"none" name:"k=v" help:"Tags to set."`
}

func (*tagCmd) Help() string { return "Example: pty tag web keep=true --rm owner" }

func (c *tagCmd) Run(g *globals) error {
	set, err := pairs("tag", c.Set)
	if err != nil {
		return err
	}
	changes := map[string]*string{}
	for key, value := range set {
		changes[key] = &value
	}
	for _, key := range c.Remove {
		changes[key] = nil
	}
	s, err := g.client().Resolve(c.Ref)
	if err == nil && len(changes) > 0 {
		s.Record, err = g.client().Tag(s.ID, changes)
	}
	if err != nil {
		return err
	}
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		fmt.Fprintln(&lines, " ", printable(key+"="+s.Tags[key]))
	}
	_, err = fmt.Print(cmp.Or(lines.String(), fmt.Sprintf("No tags on %q.\n", s.ID)))
	return err
}

type renameCmd struct {
	Show  bool `xor:"mode" help:"Print the display name."`
	Clear bool `xor:"mode" help:"Remove the display name."`
	refArg
	Label string `arg:"" optional:"" help:"The new display name."`
}

func (*renameCmd) Help() string { return "Example: pty rename web 'Web server'" }

func (c *renameCmd) Run(g *globals) error {
	if (strings.TrimSpace(c.Label) != "") == (c.Show || c.Clear) {
		return errors.New("cannot rename: give a label, --show or --clear")
	}
	s, err := g.client().Resolve(c.Ref)
	if err == nil && !c.Show {
		s.Record, err = g.client().Rename(s.ID, c.Label)
	}
	switch {
	case err != nil:
		return err
	case s.DisplayName == "":
		fmt.Printf("Session %q has no display name.\n", s.ID)
	case c.Show:
		fmt.Println(s.DisplayName)
	default:
		fmt.Printf("Session %q is now named %q.\n", s.ID, s.DisplayName)
	}
	return nil
}

type metadataCmd struct {
	Patch patchCmd `cmd:"" help:"Apply the JSON patch on standard input. null removes, and what is left out is kept."`
}

func (*metadataCmd) Help() string { return (*patchCmd).Help(nil) }

type patchCmd struct {
	ID store.ID `name:"id" required:"" help:"The session's exact id."`
}

func (*patchCmd) Help() string {
	return `Example: echo '{"displayName":"Web","tags":{"a":"1","b":null}}' | pty metadata patch --id web`
}

func (c *patchCmd) Run(g *globals) error {
	patch, err := readPatch(os.Stdin)
	if err != nil {
		return fmt.Errorf("cannot read the patch: %w", err)
	}
	rec, changed, err := g.client().PatchMetadata(c.ID, patch)
	if err != nil {
		return err
	}
	return printJSON(struct {
		Changed  bool         `json:"changed"`
		Metadata store.Record `json:"metadata"`
	}{changed, rec})
}

func readPatch(from io.Reader) (client.Patch, error) {
	const maxPatchBytes = 1 << 20
	var given struct {
		DisplayName json.RawMessage    `json:"displayName"`
		Tags        map[string]*string `json:"tags"`
	}
	decoder := json.NewDecoder(io.LimitReader(from, maxPatchBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return client.Patch{}, fmt.Errorf("%w; it must be one JSON object of at most 1 MiB", err)
	}
	if decoder.More() {
		return client.Patch{}, errors.New("something follows the JSON object")
	}
	patch := client.Patch{Tags: given.Tags}
	if given.DisplayName == nil {
		return patch, nil
	}
	patch.DisplayName = new("") // Which null leaves as it is.
	return patch, json.Unmarshal(given.DisplayName, patch.DisplayName)
}
