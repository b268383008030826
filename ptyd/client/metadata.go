package client

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/st2/st2/ptyd/store"
)

// Patch changes a session's presentation. What it leaves out is kept.
type Patch struct {
	// DisplayName clears the name when it points to "".
	DisplayName *string
	// Tags removes a tag whose value is nil.
	Tags map[string]*string
}

// Metadata is a session's presentation.
type Metadata struct {
	DisplayName string            `json:"displayName,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
}

func (p Patch) apply(m Metadata) (next Metadata, err error) {
	next = Metadata{DisplayName: m.DisplayName, Tags: map[string]string{}}
	maps.Copy(next.Tags, m.Tags)
	for key, value := range p.Tags {
		switch {
		case key == "":
			return m, store.Fail(store.ErrInvalid, "cannot use a tag without a name")
		case value == nil:
			delete(next.Tags, key)
		default:
			next.Tags[key] = *value
		}
	}
	if p.DisplayName != nil {
		next.DisplayName, err = cleanDisplayName(*p.DisplayName)
	}
	return next, err
}

// PatchMetadata applies p in one step, to a live or dead session with exactly
// this ID, and returns the record as it then is. No change, no event.
func (c Client) PatchMetadata(id store.ID, p Patch) (rec store.Record, changed bool, err error) {
	return c.patch(id, p, func(before, after Metadata) store.Event {
		return store.Event{Type: store.MetadataChange, Previous: store.Raw(before), Value: store.Raw(after)}
	})
}

// Tag is PatchMetadata for tags alone, with an event of its own.
func (c Client) Tag(id store.ID, tags map[string]*string) (store.Record, error) {
	rec, _, err := c.patch(id, Patch{Tags: tags}, func(before, after Metadata) store.Event {
		previous := map[string]string{}
		maps.Copy(previous, before.Tags)
		return store.Event{Type: store.TagsChange, Previous: store.Raw(previous), Value: store.Raw(after.Tags)}
	})
	return rec, err
}

// Rename is PatchMetadata for the display name alone, with an event of its own.
func (c Client) Rename(id store.ID, name string) (store.Record, error) {
	orNull := func(name string) json.RawMessage {
		if name == "" {
			return json.RawMessage("null")
		}
		return store.Raw(name)
	}
	rec, _, err := c.patch(id, Patch{DisplayName: &name}, func(before, after Metadata) store.Event {
		return store.Event{Type: store.DisplayNameChange, Previous: orNull(before.DisplayName), Value: orNull(after.DisplayName)}
	})
	return rec, err
}

func (c Client) patch(id store.ID, p Patch, event func(before, after Metadata) store.Event) (store.Record, bool, error) {
	edit, rec, err := c.Root.EditExisting(id, store.EditPatience)
	if err != nil {
		return rec, false, err
	}
	defer edit.Close()
	before := Metadata{DisplayName: rec.DisplayName, Tags: rec.Tags}
	after, err := p.apply(before)
	if err != nil || (after.DisplayName == before.DisplayName && maps.Equal(after.Tags, before.Tags)) {
		return rec, false, err
	}
	if err := store.Amend(edit, after, "displayName", "tags"); err != nil {
		return rec, false, err
	}
	rec.DisplayName, rec.Tags = after.DisplayName, after.Tags
	return rec, true, edit.Log(event(before, after))
}

// Emit appends one of the user's own events to a session's log.
func (c Client) Emit(id store.ID, event store.Event) error {
	name, ok := strings.CutPrefix(string(event.Type), "user.")
	if !ok || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) {
		return store.Fail(store.ErrInvalid, "cannot emit %q: the type must be user.<name>, without spaces", event.Type)
	}
	edit, _, err := c.Root.EditExisting(id, store.EditPatience)
	if err != nil {
		return err
	}
	defer edit.Close()
	return edit.Log(event)
}
