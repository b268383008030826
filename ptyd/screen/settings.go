package screen

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Settings are the OSC commands that last: colours, the pointer's shape, the
// progress bar and the folder. The key is the command, as in "11" or "4;7".
type Settings map[string]string

// settingName parts an OSC string into such a key and its value.
func settingName(body string) (name, value string) {
	name, value, _ = strings.Cut(body, ";")
	if second, rest, _ := strings.Cut(value, ";"); name == "4" || name == "9" && second == "4" {
		return name + ";" + second, rest
	}
	return name, value
}

// colorArguments lists the colours that an OSC string names, with a value or "?" for each.
func colorArguments(number, rest string) (pairs [][2]string) {
	args := strings.Split(rest, ";")
	n, _ := strconv.Atoi(number)
	for ; n == 4 && len(args) >= 2; args = args[2:] {
		if index, err := strconv.ParseUint(args[0], 10, 8); err == nil {
			pairs = append(pairs, [2]string{fmt.Sprint("4;", index), args[1]})
		}
	}
	for ; n >= 10 && n <= 19 && len(args) > 0; n, args = n+1, args[1:] {
		pairs = append(pairs, [2]string{strconv.Itoa(n), args[0]})
	}
	return pairs
}

// apply performs an OSC string, if it is a setting.
func (set *Settings) apply(body string) {
	number, rest, _ := strings.Cut(body, ";")
	switch n, _ := strconv.Atoi(number); {
	case n == 104 && rest == "":
		maps.DeleteFunc(*set, func(name, _ string) bool { return strings.HasPrefix(name, "4;") })
	case n == 104:
		for index := range strings.SplitSeq(rest, ";") {
			delete(*set, "4;"+index)
		}
	case n >= 110 && n <= 119:
		delete(*set, strconv.Itoa(n-100))
	case number == "7" || number == "22" || number == "9" && strings.HasPrefix(rest, "4;"):
		set.put(settingName(body))
	case n == 4 || n >= 10 && n <= 19:
		for _, pair := range colorArguments(number, rest) {
			set.put(pair[0], pair[1])
		}
	}
}

func (set *Settings) put(name, value string) {
	if strings.HasPrefix(value, "?") {
		return
	}
	if *set == nil {
		*set = Settings{}
	}
	(*set)[strings.Clone(name)] = label(value)
}

// Note follows the output that is passed to a terminal.
func (set *Settings) Note(output []byte) {
	for {
		at := bytes.Index(output, []byte("\x1b]"))
		if at < 0 {
			return
		}
		n := max(CutInput(output[at:]), 1)
		if n > 1 {
			set.apply(stringBody(string(output[at : at+n])))
		}
		output = output[at+n:]
	}
}

// HasColors reports whether any of the settings is a colour.
func (set Settings) HasColors() bool { return strings.Contains(set.Undo(), "\x1b]1") }

// Undo takes back these settings and no others, for the rest may be the user's own.
func (set Settings) Undo() string {
	var b []byte
	for _, name := range slices.Sorted(maps.Keys(set)) {
		switch name {
		case "7": // A shell says where it is at each prompt.
		case "22":
			b = append(b, "\x1b]22;\x1b\\"...)
		case "9;4":
			b = append(b, "\x1b]9;4;0\x1b\\"...)
		default:
			b = fmt.Appendf(b, "\x1b]%s%s\x1b\\", choose(strings.HasPrefix(name, "4;"), "10", "1"), name)
		}
	}
	return string(b)
}

// colorQuery answers the queries in an OSC string. Viewers still get the
// assignments that were mixed in with them.
func (s *Screen) colorQuery(number, rest, terminator string) bool {
	if !strings.Contains(rest, "?") {
		return false
	}
	pairs := colorArguments(number, rest)
	for _, pair := range pairs {
		if name, value := pair[0], pair[1]; value == "?" {
			s.replyf("\x1b]%s;%s%s", name, s.color(name), terminator)
		} else {
			s.settings.put(name, value)
			s.out.Forward = append(s.out.Forward, "\x1b]"+name+";"+value+terminator...)
		}
	}
	return len(pairs) > 0
}

// color is what the program has set, else the viewer's, else light grey on black.
func (s *Screen) color(name string) string {
	own := s.settings[name]
	if strings.HasPrefix(own, "rgb:") {
		return own
	}
	rgb, err := strconv.ParseUint(strings.TrimPrefix(own, "#"), 16, 24)
	if err != nil || len(own) != len("#rrggbb") {
		if reply := s.viewer.said(oscTopic(name), ""); reply != "" {
			_, value := settingName(stringBody(reply))
			return value
		}
		index, err := strconv.Atoi(strings.TrimPrefix(name, "4;"))
		if err != nil || !strings.HasPrefix(name, "4;") {
			index = map[bool]int{true: 0, false: 7}[name == "11" || name == "19"]
		}
		rgb = uint64(paletteColor(index))
	}
	return fmt.Sprintf("rgb:%04x/%04x/%04x", rgb>>16*0x101, rgb>>8&0xff*0x101, rgb&0xff*0x101)
}
