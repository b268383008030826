package spec

import (
	"path/filepath"
	"strings"
)

// Lookup finds a variable, as os.LookupEnv does. A nil Lookup finds none.
type Lookup func(name string) (value string, ok bool)

func (l Lookup) get(name string) (string, bool) {
	if l == nil {
		return "", false
	}
	return l(name)
}

// Over returns a Lookup that tries the pairs, then base.
func (p Pairs) Over(base Lookup) Lookup {
	return func(name string) (string, bool) {
		if value, ok := p.Get(name); ok {
			return value, true
		}
		return base.get(name)
	}
}

func withCatalog(catalog string, ambient Lookup) Lookup {
	return Pairs{{EnvCatalog, catalog}}.Over(ambient)
}

// Expand replaces $NAME, ${NAME} and $$ in one pass. Whatever it cannot
// replace stays as written.
func Expand(text string, vars Lookup) string {
	if !strings.Contains(text, "$") {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		value, width := "$", 0
		if strings.HasPrefix(after, "$") {
			width = 1
		} else if name, n := reference(after); n > 0 {
			if found, ok := vars.get(name); ok {
				value, width = found, n
			}
		}
		out.WriteString(value)
		text = after[width:]
	}
}

// Unset lists the variables that text names and vars lacks.
func Unset(text string, vars Lookup) []string {
	var names []string
	Expand(text, func(name string) (string, bool) {
		if _, ok := vars.get(name); !ok {
			names = append(names, name)
		}
		return "", true
	})
	return names
}

// reference reads NAME or {NAME} and returns its width, zero if neither is there.
func reference(text string) (name string, width int) {
	rest, braced := strings.CutPrefix(text, "{")
	n := 0
	for n < len(rest) && (isLetter(rest[n]) || rest[n] == '_' || n > 0 && isDigit(rest[n])) {
		n++
	}
	switch {
	case !braced:
		return rest[:n], n
	case n > 0 && strings.HasPrefix(rest[n:], "}"):
		return rest[:n], n + len("{}")
	}
	return "", 0
}

func expandAll(texts []string, vars Lookup) []string {
	var out []string
	for _, text := range texts {
		out = append(out, Expand(text, vars))
	}
	return out
}

// anchor makes path absolute, taking a relative one from base.
func anchor(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Literal returns what Expand turns into text, whatever the variables are.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
