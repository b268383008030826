package proc

import (
	"errors"
	"fmt"
	"strings"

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
// and one that names them. Nothing in a value is expanded, and no error repeats one.
func ReadEnvFiles(paths []string) ([]string, error) {
	var entries []string
	for _, path := range paths {
		data, err := fsys.OS{}.ReadFile(path, maxEnvFileBytes)
		if errors.Is(err, fsys.ErrTooLarge) {
			err = fmt.Errorf("%w: it may hold %d MiB", err, maxEnvFileBytes>>20)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the env-file: %w", err)
		}
		more, line, err := parseEnv(string(data))
		if err != nil {
			return nil, fmt.Errorf("cannot read the env-file %s:%d: %w", path, line, err)
		}
		entries = append(entries, more...)
	}
	return markSecret(entries), nil
}

func parseEnv(text string) (entries []string, line int, err error) {
	if strings.Contains(text, "\x00") {
		return nil, 1, errors.New("it holds NUL bytes; save it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	for rest := text; ; {
		if rest = strings.TrimLeft(rest, " \t\n"); rest == "" {
			return entries, 0, nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		entry, after, err := cutAssignment(rest)
		if err != nil {
			return nil, 1 + strings.Count(text[:len(text)-len(rest)], "\n"), err
		}
		entries, rest = append(entries, entry), after
	}
}

func cutAssignment(text string) (entry, rest string, err error) {
	left, rest, found := strings.Cut(text, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !found || len(words) != 1 || strings.Contains(left, "\n") || !isName(words[0]) {
		return "", "", errors.New("write NAME=value, with a name of letters, digits and _")
	}
	if quoted := strings.TrimLeft(rest, " \t"); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, "'") {
		value, rest, err := cutQuoted(quoted)
		return words[0] + "=" + value, rest, err
	}
	value, rest, _ := strings.Cut(rest, "\n")
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return words[0] + "=" + strings.Trim(value, " \t"), rest, nil
}

func isName(word string) bool {
	const digits = "0123456789"
	return strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"+digits) == "" && !strings.Contains(digits, word[:1])
}

// cutQuoted reads a value that may span lines. Only double quotes have escapes.
func cutQuoted(text string) (value, rest string, err error) {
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
		}
		out.WriteByte(c)
	}
	return "", "", errors.New("the quote is never closed")
}
