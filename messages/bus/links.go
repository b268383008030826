package bus

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/st2/st2/internal/sys/fsys"
)

// Link is a URL that an agent keeps, with its notes on it.
type Link struct {
	Name                 Name
	URL, Title, Relation string
	Tags                 []string
	Body                 string
}

const linksFolder = "links"

// AddLink stores l under a new name.
func (b Box) AddLink(l Link) (Name, error) {
	if ok, _ := regexp.MatchString(`^[A-Za-z][A-Za-z0-9+.-]*:`, l.URL); !ok {
		return "", fmt.Errorf("cannot add %q: a URL starts with a scheme, such as https:", l.URL) //nolint:staticcheck // The colon is the scheme's.
	}
	name := b.bus.NewName()
	data, err := encodeFile([]field{{"url", l.URL}, {"title", l.Title}, {"tags", joinTags(l.Tags)}, {"relation", l.Relation}}, l.Body)
	if err == nil {
		err = b.put(fsys.Publish, b.path(linksFolder, string(name)), data, messageStyle)
	}
	if err != nil {
		return "", fmt.Errorf("cannot add the link: %w", err)
	}
	return name, nil
}

// Link reads one link.
func (b Box) Link(name Name, part Part) (Link, error) {
	fields, body, err := b.readFile(b.path(linksFolder, string(name)), part)
	if err != nil {
		return Link{}, fmt.Errorf("cannot read the link: %w", err)
	}
	l := Link{Name: name, Body: body}
	for _, f := range fields {
		switch f.key {
		case "url":
			l.URL = f.value
		case "title":
			l.Title = f.value
		case "tags":
			l.Tags = SplitTags(f.value)
		case "relation":
			l.Relation = f.value
		}
	}
	return l, nil
}

// Links lists the links without their bodies, oldest first.
func (b Box) Links() ([]Link, error) {
	names, err := b.names(b.path(linksFolder), "")
	if err != nil {
		return nil, fmt.Errorf("cannot list the links: %w", err)
	}
	var links []Link
	for _, name := range names {
		switch l, err := b.Link(name, HeaderOnly); {
		case err == nil:
			links = append(links, l)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return links, nil
}

// RemoveLink deletes a link.
func (b Box) RemoveLink(name Name) error {
	if err := b.bus.FS.Remove(b.path(linksFolder, string(name))); err != nil {
		return fmt.Errorf("cannot remove the link: %w", err)
	}
	return nil
}
