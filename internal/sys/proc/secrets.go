package proc

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// secretNames is the variable that lists those that came from env files.
	secretNames = "ST_MASKED"
	// shortestSecret spares values such as 1 and on, which would shred any text.
	shortestSecret = 4
	masked         = "***"
)

// Secrets are the texts that no quoted output may show.
type Secrets []string

// markSecret lets whoever inherits these entries tell them from the rest.
func markSecret(entries []string) []string {
	if len(entries) == 0 {
		return nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return append(entries, secretNames+"="+strings.Join(names, " "))
}

// SecretsIn finds the values that env files put in an environment.
func SecretsIn(env []string) Secrets {
	secret := map[string]bool{}
	for _, entry := range env {
		if names, found := strings.CutPrefix(entry, secretNames+"="); found {
			for name := range strings.FieldsSeq(names) {
				secret[name] = true
			}
		}
	}
	var secrets Secrets
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); secret[name] {
			// By line, since a tail may hold only part of a value.
			for line := range strings.Lines(value) {
				if line = strings.TrimSpace(line); len(line) >= shortestSecret {
					secrets = append(secrets, line)
				}
			}
		}
	}
	return secrets
}

// Mask hides the secrets in text.
func (s Secrets) Mask(text string) string {
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		text = maskWrapped(text, secret)
	}
	return text
}

// MaskLines is Mask for rows of a terminal.
func (s Secrets) MaskLines(lines []string) []string {
	if len(s) == 0 || len(lines) == 0 {
		return lines
	}
	return strings.Split(s.Mask(strings.Join(lines, "\n")), "\n")
}

// maskWrapped also finds a secret that a terminal has broken across rows.
func maskWrapped(text, secret string) string {
	var out strings.Builder
	for start := 0; start < len(text); {
		end, matched := start, 0
		for ; end < len(text) && matched < len(secret); end++ {
			if text[end] == secret[matched] {
				matched++
			} else if matched == 0 || text[end] != '\n' {
				break
			}
		}
		if matched == len(secret) {
			out.WriteString(masked)
			start = end
		} else {
			out.WriteByte(text[start])
			start++
		}
	}
	return out.String()
}
