package trace

import (
	"slices"
	"strings"
)

// maxText bounds each name, value and message, in bytes. Collectors refuse a batch that is too large as a whole.
const maxText = 4096

// An Attr is a named value on a span.
type Attr struct {
	key string
	// value is a string, an int64 or a float64.
	value any
}

// String makes a text attribute. Past 4 KiB the text is cut, and ends in "...".
func String(key, value string) Attr { return Attr{key, cleanText(value)} }

// Int makes a whole-number attribute.
func Int[N ~int | ~int64](key string, value N) Attr { return Attr{key, int64(value)} }

// Float makes a fractional attribute.
func Float(key string, value float64) Attr { return Attr{key, value} }

// cleanText makes text valid UTF-8, without which protobuf decoders refuse the whole batch.
func cleanText(text string) string {
	const mark = "..."
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText-len(mark)], "") + mark
	}
	return text
}

func merge(attrs []Attr, more ...Attr) []Attr {
	for _, attr := range more {
		attr.key = cleanText(attr.key)
		if i := slices.IndexFunc(attrs, func(a Attr) bool { return a.key == attr.key }); i >= 0 {
			attrs[i] = attr
		} else {
			attrs = append(attrs, attr)
		}
	}
	return attrs
}
