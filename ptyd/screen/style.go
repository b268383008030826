package screen

import "strconv"

// color remembers how a program named a colour, because terminals may show
// SGR 31 and SGR 38;5;1 differently. Zero is the default colour.
type color uint32

const (
	basicColor   color = 1  // Plus 0 to 15.
	indexedColor color = 17 // Plus 0 to 255.
	rgbColor     color = 1 << 24
)

type attrs uint32

const (
	bold attrs = 1 << iota
	faint
	italic
	blink
	inverse
	conceal
	strike
	overline

	underlineShift       = 8 // Three bits: none, single, double, curly, dotted, dashed.
	underline      attrs = 7 << underlineShift

	linkShift       = 11 // The remaining bits are the number of a link, which SGR leaves alone.
	link      attrs = 1<<32 - 1<<linkShift
)

// attrCodes holds the SGR code of each attribute, in bit order.
var attrCodes = [...]int{1, 2, 3, 5, 7, 8, 9, 53}

// What SGR codes set and clear.
var (
	attrsSet = [...]attrs{1: bold, 2: faint, 3: italic, 5: blink, 6: blink, 7: inverse, 8: conceal, 9: strike, 53: overline, 55: 0}
	attrsOff = [...]attrs{22: bold | faint, 23: italic, 24: underline, 25: blink, 27: inverse, 28: conceal, 29: strike, 55: overline}
)

type style struct {
	fg, bg, ul color
	attrs      attrs
}

// erased is the style that erasing with this pen leaves behind.
func (st style) erased() style { return style{bg: st.bg} }

// apply performs one SGR sequence.
func (st *style) apply(c *csi) {
	for i := 0; i < c.count; i++ {
		subs := 0
		if c.colons != 0 {
			subs = c.subParams(i)
		}
		switch code := c.params[i]; {
		case code == 0:
			*st = style{attrs: st.attrs & link}
		case code >= 30 && code <= 37:
			st.fg = basicColor + color(code-30)
		case code >= 40 && code <= 47:
			st.bg = basicColor + color(code-40)
		case code >= 90 && code <= 97:
			st.fg = basicColor + color(code-90+8)
		case code >= 100 && code <= 107:
			st.bg = basicColor + color(code-100+8)
		case code == 38:
			subs = st.fg.parse(c.params[i+1:c.count], subs)
		case code == 48:
			subs = st.bg.parse(c.params[i+1:c.count], subs)
		case code == 58:
			subs = st.ul.parse(c.params[i+1:c.count], subs)
		case code == 39:
			st.fg = 0
		case code == 49:
			st.bg = 0
		case code == 59:
			st.ul = 0
		case code == 4 && subs > 0:
			st.setUnderline(min(c.params[i+1], 5))
		case code == 4:
			st.setUnderline(1)
		case code == 21:
			st.setUnderline(2)
		case code < len(attrsSet):
			st.attrs = st.attrs&^attrsOff[code] | attrsSet[code]
		}
		i += subs
	}
}

func (st *style) setUnderline(kind int) {
	st.attrs = st.attrs&^underline | attrs(kind)<<underlineShift
}

// parse reads what follows SGR 38, 48 or 58 and returns how many parameters
// that took. The first subs of them were joined by colons.
func (c *color) parse(args []int, subs int) int {
	if subs > 0 {
		args = args[:subs]
	}
	switch {
	case len(args) >= 2 && args[0] == 5:
		*c = indexedColor + color(args[1]&0xff)
		return max(subs, 2)
	case len(args) >= 4 && args[0] == 2:
		if subs > 4 {
			args = args[1:] // Skip the colour space.
		}
		*c = rgbColor | color(args[1]&0xff<<16|args[2]&0xff<<8|args[3]&0xff)
		return max(subs, 4)
	}
	return len(args)
}

// appendChange appends the SGR codes that turn one pen into another.
func appendChange(b []byte, from, to style) []byte {
	from.attrs, to.attrs = from.attrs&^link, to.attrs&^link
	if from.losesAnything(to) {
		b, from = append(b, "\x1b[0m"...), style{}
	}
	if from == to {
		return b
	}
	b = append(b, "\x1b["...)
	for bit, code := range attrCodes {
		if (to.attrs&^from.attrs)&(1<<bit) != 0 {
			b = appendParams(b, code)
		}
	}
	if kind := to.attrs & underline; kind != from.attrs&underline {
		if kind >>= underlineShift; kind == 1 {
			b = appendParams(b, 4)
		} else {
			b = append(b, '4', ':', '0'+byte(kind), ';')
		}
	}
	b = appendColor(b, 30, from.fg, to.fg)
	b = appendColor(b, 40, from.bg, to.bg)
	b = appendColor(b, 50, from.ul, to.ul)
	b[len(b)-1] = 'm'
	return b
}

func (st style) losesAnything(to style) bool {
	return st.attrs&^to.attrs != 0 || st.fg != 0 && to.fg == 0 || st.bg != 0 && to.bg == 0 || st.ul != 0 && to.ul == 0
}

func appendColor(b []byte, base int, from, to color) []byte {
	switch {
	case from == to:
		return b
	case to >= rgbColor:
		return appendParams(b, base+8, 2, int(to>>16&0xff), int(to>>8&0xff), int(to&0xff))
	case to >= indexedColor:
		return appendParams(b, base+8, 5, int(to-indexedColor))
	case to >= basicColor+8:
		return appendParams(b, base+60+int(to-basicColor-8))
	}
	return appendParams(b, base+int(to-basicColor))
}

func appendParams(b []byte, params ...int) []byte {
	for _, n := range params {
		b = append(strconv.AppendInt(b, int64(n), 10), ';')
	}
	return b
}
