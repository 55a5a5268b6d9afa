package journal

import (
	"encoding/binary"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Attrs are a file's ACLs and user attributes, as quoted names and values in order of name.
type Attrs string

// UnknownAttrs is for what version 1 of the formats stored. It is the same as any.
const UnknownAttrs Attrs = "?"

const aclPrefix = "system.posix_acl_"

// isRecorded leaves out the attributes that the system sets, such as security labels.
func isRecorded(name string) bool {
	return strings.HasPrefix(name, "user.") || strings.HasPrefix(name, aclPrefix)
}

func attrsOf(values map[string]string) Attrs {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text = strconv.AppendQuote(strconv.AppendQuote(text, name), values[name])
	}
	return Attrs(text)
}

// Values returns each attribute's value by its name.
func (a Attrs) Values() map[string]string {
	rest := string(a)
	next := func() string {
		quoted, err := strconv.QuotedPrefix(rest)
		if rest = rest[len(quoted):]; err != nil {
			rest = ""
		}
		text, _ := strconv.Unquote(quoted) // What is damaged reads as empty.
		return text
	}
	values := map[string]string{}
	for rest != "" {
		name := next()
		values[name] = next()
	}
	return values
}

// Same compares attributes as a sandbox sees them, where an ACL shows no id but the user's own.
// It leaves out the owner's rights, which the mode repeats.
func (a Attrs) Same(b Attrs) bool {
	return a == b || a == UnknownAttrs || b == UnknownAttrs || a.comparable() == b.comparable()
}

func (a Attrs) comparable() Attrs {
	const header, entry, ownerTag, userTag, groupTag = 4, 8, 1, 2, 8
	values := a.Values()
	for name, value := range values {
		if !strings.HasPrefix(name, aclPrefix) {
			continue
		}
		acl := []byte(value)
		for i := header; i+entry <= len(acl); i += entry {
			tag, id := binary.LittleEndian.Uint16(acl[i:]), int(binary.LittleEndian.Uint32(acl[i+4:]))
			if tag == ownerTag && name == aclPrefix+"access" {
				acl[i+2] = 0
			}
			if tag == userTag && id != os.Geteuid() || tag == groupTag && id != os.Getegid() {
				binary.LittleEndian.PutUint32(acl[i+4:], ^uint32(0))
			}
		}
		values[name] = string(acl)
	}
	return attrsOf(values)
}
