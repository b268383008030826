package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/shellword"
)

//go:embed templates static
var files embed.FS

// look is the templates and the static files. Only a server makes one, so no other command pays for them.
type look struct {
	templates *template.Template
	// version changes with any of the files. An open page reloads when it does.
	version string
}

func newLook() *look {
	names, _ := fs.Glob(files, "*/*") // Embedded files cannot fail.
	sum := sha256.New()
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	funcs := template.FuncMap{
		"agentPath": agentPath, "tone": tone, "count": human.Count, "sentence": sentence, "command": shellword.Join, "clip": clip,
		"stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}
	return &look{template.Must(template.New("").Funcs(funcs).ParseFS(files, "templates/*")), hex.EncodeToString(sum.Sum(nil)[:6])}
}

func (l *look) serveStatic(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery == l.version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
}

// render is the one way to HTML, so no field can miss its escaping.
func render[T any](l *look, name string, data T) string {
	var out strings.Builder
	if err := l.templates.ExecuteTemplate(&out, name, data); err != nil {
		return `<p class="notice urgent" id="broken">Cannot show this page: ` + template.HTMLEscapeString(err.Error()) + "</p>"
	}
	return spellOut(out.String())
}

// spellOut writes the code point of each character that would hide or reorder a page's text.
func spellOut(html string) string {
	hides := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
	}
	html = strings.ReplaceAll(html, "\r\n", "\n")
	var out strings.Builder
	for {
		i := strings.IndexFunc(html, hides)
		if i < 0 {
			return out.String() + html
		}
		_, size := utf8.DecodeRuneInString(html[i:])
		out.WriteString(html[:i] + template.HTMLEscapeString(human.Visible(html[i:i+size])))
		html = html[i+size:]
	}
}

func serveHTML(w http.ResponseWriter, status int, html string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, html) // A reader that has left needs no answer.
}

func agentPath(id spec.AgentID) string { return "/agents/" + url.PathEscape(string(id)) }

// tone is the class that colours a state.
func tone(s fleet.State) string {
	switch s {
	case fleet.NeedsYou:
		return "asking"
	case fleet.Working:
		return "busy"
	case fleet.Asleep:
		return "asleep"
	}
	return [...]string{fleet.AtRest: "rest", fleet.Well: "well", fleet.Doubtful: "doubtful", fleet.Urgent: "urgent"}[s.Urgency()]
}

// sentence capitalises one of st2's own phrases.
func sentence(phrase string) string {
	if phrase == "" || phrase[0] > unicode.MaxASCII {
		return phrase
	}
	return strings.ToUpper(phrase[:1]) + phrase[1:]
}

// shownBytes is the most of one text that a page holds.
const shownBytes = 16 << 10

func clip(text string) string {
	if text = strings.TrimSpace(text); len(text) <= shownBytes {
		return text
	}
	return strings.ToValidUTF8(text[:shownBytes], "") + "\n… and " + human.Count(len(text)-shownBytes, "more byte")
}
