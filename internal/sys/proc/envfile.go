package proc

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
)

const maxEnvFileBytes = 1 << 20

// TaskEnv is a task's whole environment: base without unset, then the env
// files' variables, then set.
func TaskEnv(base, unset, envFiles, set []string) ([]string, error) {
	secrets, err := ReadEnvFiles(envFiles)
	if err != nil {
		return nil, err
	}
	return environ.Overlay(base, unset, append(secrets, set...)), nil
}

// ReadEnvFiles returns the files' variables as KEY=VALUE, in the order written,
// and one that names them. No error repeats a value.
func ReadEnvFiles(paths []string) ([]string, error) {
	var entries []string
	for _, path := range paths {
		file, err := readEnvFile(fsys.OS{}, path, withEntries(os.LookupEnv, entries))
		if err != nil {
			return nil, err
		}
		entries = append(entries, file.entries...)
	}
	return markSecret(entries), nil
}

// envValues is what one file sets.
type envValues struct {
	// entries are KEY=VALUE, in the order written.
	entries []string
	// literalLines lists the lines with text that stays as it is, though a shell would replace it.
	literalLines []int
}

// lookup finds a variable.
type lookup = func(name string) (string, bool)

func withEntries(outer lookup, entries []string) lookup {
	set := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		set[name] = value
	}
	return func(name string) (string, bool) {
		if value, found := set[name]; found {
			return value, true
		}
		return outer(name)
	}
}

// readEnvFile reads one file. Outside single quotes, $NAME and ${NAME} stand for a variable of
// an earlier line or of vars. An unset name stays as written, since many a password holds a $.
func readEnvFile(f fsys.FS, path string, vars lookup) (envValues, error) {
	data, err := f.ReadFile(path, maxEnvFileBytes)
	if errors.Is(err, fsys.ErrTooLarge) {
		err = fmt.Errorf("%w: it may hold %d MiB", err, maxEnvFileBytes>>20)
	}
	if err != nil {
		return envValues{}, fmt.Errorf("cannot read the env-file: %w", err)
	}
	file, line, err := parseEnv(string(data), vars)
	if err != nil {
		return envValues{}, fmt.Errorf("cannot read the env-file %s:%d: %w", path, line, err)
	}
	return file, nil
}

// CheckEnvFiles reads a task's files as a launch would, and reports on each.
func CheckEnvFiles(f fsys.FS, paths []string, report func(path string, literal []int, err error)) {
	var entries []string
	for _, path := range paths {
		file, err := readEnvFile(f, path, withEntries(os.LookupEnv, entries))
		report(path, file.literalLines, err)
		entries = append(entries, file.entries...)
	}
}

type envParser struct {
	envValues
	outer lookup
	set   map[string]string
	// expanded counts the bytes that variables have added.
	expanded int
	// literal is set by a value that a shell would read otherwise.
	literal bool
}

func parseEnv(text string, vars lookup) (envValues, int, error) {
	p := envParser{outer: vars}
	line, err := p.parse(text)
	return p.envValues, line, err
}

func (p *envParser) parse(text string) (line int, err error) {
	if strings.Contains(text, "\x00") {
		return 1, errors.New("it holds NUL bytes; save it as UTF-8")
	}
	p.set, line = map[string]string{}, 1
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\n")
		line, text = line+strings.Count(text[:len(text)-len(rest)], "\n"), rest
		if rest == "" {
			return 0, nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		var name, value string
		if name, value, rest, err = p.cutAssignment(rest); err != nil {
			return line, err
		} else if p.expanded > maxEnvFileBytes {
			return line, fmt.Errorf("its variables expand to more than %d MiB", maxEnvFileBytes>>20)
		}
		if p.entries, p.set[name] = append(p.entries, name+"="+value), value; p.literal {
			p.literalLines, p.literal = append(p.literalLines, line), false
		}
	}
}

func (p *envParser) cutAssignment(text string) (name, value, rest string, err error) {
	left, rest, found := strings.Cut(text, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !found || len(words) != 1 || strings.Contains(left, "\n") || !isName(words[0]) {
		return "", "", "", errors.New("write NAME=value, with a name of letters, digits and _")
	}
	if quoted := strings.TrimLeft(rest, " \t"); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, "'") {
		value, rest, err = p.cutQuoted(quoted)
		return words[0], value, rest, err
	}
	value, rest, _ = strings.Cut(rest, "\n")
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	value = strings.Trim(value, " \t")
	first, _ := utf8.DecodeRuneInString(value)
	if unicode.Is(unicode.Quotation_Mark, first) {
		return "", "", "", errors.New("the value starts with a typographic quote; use straight ones")
	}
	p.literal = strings.HasPrefix(value, "~/") || strings.Contains(value, ":~/") || strings.ContainsAny(value, `"'`)
	var out strings.Builder
	for i := 0; i < len(value); {
		i += p.copyNext(&out, value[i:])
	}
	return words[0], out.String(), rest, nil
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})`) })

// copyNext writes the variable or the byte that text starts with, and returns its width.
func (p *envParser) copyNext(out *strings.Builder, text string) int {
	if text[0] == '$' {
		found := variable().FindStringSubmatch(text)
		if value, set := p.lookUp(found); set && p.expanded <= maxEnvFileBytes {
			p.expanded += len(value)
			out.WriteString(value)
			return len(found[0])
		}
		p.literal = p.literal || found != nil || strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "${")
	}
	p.literal = p.literal || text[0] == '`'
	out.WriteByte(text[0])
	return 1
}

func (p *envParser) lookUp(found []string) (string, bool) {
	if found == nil {
		return "", false
	} else if value, set := p.set[found[1]+found[2]]; set {
		return value, true
	}
	return p.outer(found[1] + found[2])
}

func isName(word string) bool {
	const digits = "0123456789"
	return strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"+digits) == "" && !strings.Contains(digits, word[:1])
}

// cutQuoted reads a value that may span lines. Only double quotes have escapes and variables.
func (p *envParser) cutQuoted(text string) (value, rest string, err error) {
	const escapes, meanings = "nrt\"\\$`", "\n\r\t\"\\$`"
	var out strings.Builder
	for i, quote := 1, text[0]; i < len(text); i++ {
		c := text[i]
		if c == quote {
			after, rest, _ := strings.Cut(text[i+1:], "\n")
			if after = strings.TrimSpace(after); after != "" && after[0] != '#' {
				return "", "", errors.New("text follows the closing quote; quote the whole value")
			}
			return out.String(), rest, nil
		}
		if c == '\\' && quote == '"' && i+1 < len(text) {
			if known := strings.IndexByte(escapes, text[i+1]); known >= 0 {
				c, i = meanings[known], i+1
			}
		} else if quote == '"' {
			i += p.copyNext(&out, text[i:]) - 1
			continue
		}
		out.WriteByte(c)
	}
	return "", "", errors.New("the quote is never closed")
}
