package spec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxIDBytes           = 255
	maxSegmentBytes      = 63
	maxNameRunes         = 160
	maxDescriptionRunes  = 1000
	maxReasonBytes       = 160
	maxLabelBytes        = 200
	maxRuntimeIDBytes    = 230 // A file name holds 255, suffixes included.
	reservedResourceName = "declaration"
)

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }

// alphanumericOr reports whether s holds only ASCII letters, digits and extra.
func alphanumericOr(s, extra string) bool {
	for i := range len(s) {
		if !isLetter(s[i]) && !isDigit(s[i]) && strings.IndexByte(extra, s[i]) < 0 {
			return false
		}
	}
	return true
}

// Check refuses an ID that cannot be declared.
func (id AgentID) Check() error {
	if id == "" || len(id) > maxIDBytes || id[0] == '.' || id[len(id)-1] == '.' || !alphanumericOr(string(id), "._-") {
		return fmt.Errorf("id %q must be 1 to %d letters, digits, '.', '_' or '-', with no dot at either end", id, maxIDBytes)
	}
	return nil
}

// Check refuses an address that cannot be declared.
func (a Address) Check() error {
	for s := range strings.SplitSeq(string(a), ".") {
		if len(a) > maxIDBytes || s == "" || len(s) > maxSegmentBytes || s[0] == '-' || s[len(s)-1] == '-' ||
			!alphanumericOr(s, "-") || s != strings.ToLower(s) {
			return fmt.Errorf("address %q must be at most %d characters, in dotted parts of 1 to %d lowercase letters, digits and inner hyphens",
				a, maxIDBytes, maxSegmentBytes)
		}
	}
	return nil
}

// Check refuses an ID that is unsafe as a file name.
func (id RuntimeID) Check() error {
	if CheckClean("", string(id)) != nil || len(id) > maxRuntimeIDBytes || id[0] == '.' || strings.Contains(string(id), "/") {
		return fmt.Errorf("%q is not a valid task id: it names files, so it must be one line of 1 to %d bytes, without '/' or a leading dot",
			id, maxRuntimeIDBytes)
	}
	return nil
}

// CheckClean refuses text that is empty, padded, or more than one plain line.
func CheckClean(field, text string) error {
	switch {
	case text == "":
		return fmt.Errorf("%s cannot be empty", field)
	case text != strings.TrimSpace(text):
		return fmt.Errorf("%s cannot begin or end with whitespace", field)
	case !utf8.ValidString(text) || breaksLine(text):
		return fmt.Errorf("%s must be one line of UTF-8 without control characters", field)
	}
	return nil
}

func breaksLine(text string) bool {
	for _, r := range text {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return true
		}
	}
	return false
}

func checkSized(field, text string, size, limit int, unit string) error {
	if size > limit {
		return fmt.Errorf("%s holds %d %s: the limit is %d", field, size, unit, limit)
	}
	return CheckClean(field, text)
}

// CheckName checks an agent's name.
func CheckName(text string) error {
	return checkSized("name", text, utf8.RuneCountInString(text), maxNameRunes, "characters")
}

// CheckDescription checks an agent's description.
func CheckDescription(text string) error {
	return checkSized("description", text, utf8.RuneCountInString(text), maxDescriptionRunes, "characters")
}

// CheckLabel checks a model, an account ID or a resource's name.
func CheckLabel(field, text string) error {
	return checkSized(field, text, len(text), maxLabelBytes, "bytes")
}

// CheckReason checks a rationale.
func CheckReason(field, text string) error {
	return checkSized(field, text, len(text), maxReasonBytes, "bytes")
}

// Check refuses an unknown state, and a reason that is missing or out of place.
func (d Desired) Check() error {
	switch {
	case d.State != Running && d.State != Suspended && d.State != Retired:
		return fmt.Errorf("unknown desired-state %q: use running, suspended or retired", d.State)
	case d.State == Running && d.Reason != "":
		return errors.New(`desired-state "running" takes no reason`)
	case d.State == Running || d.Legacy:
		return nil
	case d.Reason == "":
		return fmt.Errorf("desired-state %q requires a reason", d.State)
	}
	return CheckReason("reason", d.Reason)
}

// Check returns everything that is wrong with the binding, joined.
func (r Resource) Check() error {
	errs := append(make([]error, 0, 4), CheckLabel("resource name", r.Name))
	if r.Name == reservedResourceName {
		errs = append(errs, fmt.Errorf("resource name '%s' is reserved", r.Name))
	}
	if !absoluteURI(r.URI) {
		errs = append(errs, fmt.Errorf("resource '%s' uri %q must be an exact absolute URI, such as \"issue://project/7\"", r.Name, r.URI))
	}
	if r.Reason != "" {
		errs = append(errs, CheckReason("reason", r.Reason))
	}
	if r.InactiveReason != "" {
		errs = append(errs, CheckReason("inactive-reason", r.InactiveReason))
	}
	return errors.Join(errs...)
}

// ValidScheme reports whether s can be the scheme of a URI.
func ValidScheme(s string) bool { return s != "" && isLetter(s[0]) && alphanumericOr(s, "+-.") }

// absoluteURI follows RFC 3986, which net/url is too forgiving to check.
func absoluteURI(uri string) bool {
	const regName = "-._~!$&'()*+,;=%"
	scheme, rest, found := strings.Cut(uri, ":")
	if !found || !ValidScheme(scheme) {
		return false
	}
	for _, escape, more := strings.Cut(rest, "%"); more; _, escape, more = strings.Cut(escape, "%") {
		if len(escape) < 2 || strings.Trim(escape[:2], "0123456789abcdefABCDEF") != "" {
			return false
		}
	}
	if authority, ok := strings.CutPrefix(rest, "//"); ok {
		end := strings.IndexAny(authority, "/?#")
		if end < 0 {
			end = len(authority)
		}
		authority, rest = authority[:end], authority[end:]
		user, host, ok := strings.Cut(authority, "@")
		if !ok {
			user, host = "", authority
		}
		if i := strings.LastIndexByte(host, ':'); i >= 0 && strings.Trim(host[i+1:], "0123456789") == "" {
			host = host[:i]
		}
		literal := len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' && alphanumericOr(host[1:len(host)-1], regName+":")
		if !alphanumericOr(user, regName+":") || !literal && !alphanumericOr(host, regName) {
			return false
		}
	}
	rest, fragment, _ := strings.Cut(rest, "#")
	return alphanumericOr(rest, regName+":@/?") && alphanumericOr(fragment, regName+":@/?")
}

// ParseDuration reads a whole number with an optional unit, seconds by default.
func ParseDuration(text string) (time.Duration, error) {
	number := strings.TrimSpace(text)
	suffix := strings.TrimLeft(number, "0123456789")
	var unit time.Duration
	switch strings.TrimSpace(suffix) {
	case "ms":
		unit = time.Millisecond
	case "", "s", "sec", "secs":
		unit = time.Second
	case "m", "min", "mins":
		unit = time.Minute
	case "h", "hr", "hrs":
		unit = time.Hour
	case "d", "day", "days":
		unit = 24 * time.Hour
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(number, suffix), 10, 64)
	// A quarter of the range leaves room to add a duration to an instant.
	if err != nil || unit == 0 || n > math.MaxInt64/4/int64(unit) {
		return 0, fmt.Errorf("%q is not a duration: write a whole number with ms, s, m, h or d, such as \"90s\", up to 70 years", text)
	}
	return time.Duration(n) * unit, nil
}
