package hosts

import "strings"

const (
	maxName  = 253
	maxLabel = 63
)

// ValidName reports whether name is an ASCII host name, in any case and with or
// without a final dot. Underscores pass. Anything that a resolver could read as
// an address does not.
func ValidName(name string) bool {
	return validFolded(fold(name))
}

// fold lowers ASCII only: Unicode folding would turn the Kelvin sign into a k.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(name, "."))
}

func validFolded(name string) bool {
	if len(name) > maxName || endsInNumber(name) {
		return false
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel || !only(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") {
			return false
		}
	}
	return true
}

// endsInNumber spots what inet_aton takes for an address, such as 0x7f.1.
func endsInNumber(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if hex, ok := strings.CutPrefix(last, "0x"); ok {
		return only(hex, "0123456789abcdef")
	}
	return last != "" && only(last, "0123456789")
}

func only(s, alphabet string) bool { return strings.TrimLeft(s, alphabet) == "" }
