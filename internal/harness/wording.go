package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/st2/st2/messages"
)

// Input is the arguments of a tool call, whatever the tool.
type Input map[string]json.RawMessage

// Text is a string as it is, and any other value as JSON.
func (in Input) Text(name string) string {
	var text string
	if json.Unmarshal(in[name], &text) != nil {
		return string(in[name])
	}
	return text
}

// String shows every argument, the command or file first. The others follow as
// comments, so that no line of a command can pass for one of them.
func (in Input) String() string {
	var out strings.Builder
	subjects := []string{"command", "file_path", "filepath", "path", "url"}
	subject := ""
	if i := slices.IndexFunc(subjects, func(name string) bool { return in.Text(name) != "" }); i >= 0 {
		subject = subjects[i]
		out.WriteString(in.Text(subject) + "\n")
	}
	changes := []struct{ name, mark string }{{"old_string", "-"}, {"new_string", "+"}, {"content", "+"}, {"diff", ""}}
	rest := maps.Clone(in)
	delete(rest, subject)
	for _, change := range changes {
		delete(rest, change.name)
		out.WriteString(Marked(change.mark, in.Text(change.name)))
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if value := in.Text(name); value != "" {
			out.WriteString(Marked("# ", name+": "+value))
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Marked puts mark before each line, and ends the last.
func Marked(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// Question is one that a model puts to a person. All the harnesses give it this shape.
type Question struct {
	ID      string `json:"id"`
	Text    string `json:"question"`
	Options []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

// Questions are asked in one dialog.
type Questions []Question

func (qs Questions) String() string {
	var lines []string
	for _, q := range qs {
		lines = append(lines, q.Text)
		for _, o := range q.Options {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s: %s", o.Label, o.Description), ": "))
		}
	}
	return strings.Join(lines, "\n")
}

// Replies gives each question its line of a reply that has one for each, or else all of it.
func (qs Questions) Replies(reply string) []string {
	reply = strings.TrimSpace(strings.ReplaceAll(reply, "\r\n", "\n"))
	if lines := strings.Split(reply, "\n"); len(lines) == len(qs) {
		return lines
	}
	return slices.Repeat([]string{reply}, len(qs))
}

// PlanReview is how a plan is put to the operator.
func PlanReview(plan string) string {
	return strings.TrimSpace(plan) + "\n\nThe reply \"approve\" accepts this plan. Any other asks for changes."
}

// AcceptsPlan reads the reply to a PlanReview.
func AcceptsPlan(a messages.Answer) bool {
	return strings.EqualFold(strings.TrimSpace(a.Text), string(messages.Approve))
}

// Denial is what the model is told of a denied request.
func Denial(a messages.Answer) string {
	if a.Text == "" {
		return "The operator denied this request."
	}
	return "The operator denied this request: " + a.Text
}
