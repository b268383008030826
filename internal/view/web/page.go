package web

import (
	"html/template"
	"net/http"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/ptyd/client"
)

// page draws the content of one address. It is called for the request, and again after each change.
type page func(v *visit) content

func pages() map[string]page {
	return map[string]page{
		"/{$}":              homePage,
		"/agents/{id}":      agentPage(screenTab),
		"/agents/{id}/mail": agentPage(mailTab),
		"/agents/{id}/why":  agentPage(whyTab),
		"/agents/{id}/diff": agentPage(diffTab),
		"/jobs":             jobsPage,
		"/night":            nightPage,
	}
}

// visit is one browser's look at one page.
type visit struct {
	*server
	request *http.Request
	news
	// picture is the latest of the terminal that the page has asked to watch, or nil.
	picture *client.Picture
	// diff and rows are kept from the last drawing.
	diff drawnDiff
	rows map[agentRow]string
}

type content struct {
	title string
	// section is the link of the bar that leads here.
	section string
	html    string
	missing bool
	// watch is a running terminal, at each change of which the page is drawn again.
	watch *fleet.Task
}

// frame is what surrounds every page's content.
type frame struct {
	Title, Section, Version string
	Fleet                   *fleet.Snapshot
	ReadOnly                bool
	Waiting                 int
	Notices                 []string
	// Content has come from render.
	Content template.HTML
}

// shownErrors is how many of a snapshot's errors a page lists.
const shownErrors = 3

func (v *visit) draw(p page) (content, frame) {
	var c content
	if v.fleet.Catalog != nil {
		c = p(v)
	} else { // Requests can be answered without it.
		c = content{title: "The catalog cannot be read", html: render(v.look, "inbox", v.inboxOf(v.items))}
	}
	f := frame{Title: c.title, Section: c.section, Version: v.look.version, Fleet: v.fleet, ReadOnly: v.ReadOnly, Content: template.HTML(c.html)}
	f.Waiting = len(v.items)
	switch resident := v.fleet.Supervisor; {
	case resident.Blocked != "":
		f.Notices = append(f.Notices, "the supervisor can make no pass: "+resident.Blocked)
	case resident.Err != nil:
		f.Notices = append(f.Notices, resident.Err.Error())
	case v.fleet.Advice() != "":
		f.Notices = append(f.Notices, v.fleet.Advice())
	}
	if v.unread != nil {
		f.Notices = append(f.Notices, clip(v.unread.Error()))
	}
	problems, more := first(v.fleet.Errors, shownErrors)
	if f.Notices = append(f.Notices, problems...); more > 0 {
		f.Notices = append(f.Notices, "there are more problems: `st2 doctor --quiet` lists them")
	}
	return c, f
}

func (s *server) servePage(w http.ResponseWriter, r *http.Request, p page) {
	v := &visit{server: s, request: r, news: s.feed.read()}
	c, f := v.draw(p)
	status := http.StatusOK
	if c.missing {
		status = http.StatusNotFound
	}
	serveHTML(w, status, render(s.look, "document", f))
}

// first bounds a list that a page shows, and counts the rest.
func first[T any](list []T, most int) (shown []T, more int) {
	return list[:min(len(list), most)], max(len(list)-most, 0)
}
