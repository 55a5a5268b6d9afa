package hosts

import (
	"net/netip"
	"slices"
)

// A List permits whatever one of its patterns matches.
type List []Pattern

// ParseList parses every entry, and fails at the first bad one.
func ParseList(entries []string) (List, error) {
	var list List
	for _, entry := range entries {
		p, err := Parse(entry)
		if err != nil {
			return nil, err
		}
		list = append(list, p)
	}
	return list, nil
}

// Covers reports whether one pattern of l covers other.
func (l List) Covers(other Pattern) bool {
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.Covers(other) })
}

// AllowsName reports whether name is valid and listed for port. The addresses
// behind the name need a check of their own.
func (l List) AllowsName(name string, port uint16) bool {
	name = fold(name)
	return validFolded(name) && l.Covers(Pattern{kind: exactName, name: name, port: port})
}

// AllowsAddr reports whether l spells dest, or dest is [Public] and l holds "*".
func (l List) AllowsAddr(dest netip.AddrPort) bool {
	return dest.IsValid() && l.Covers(addrPattern(dest.Addr(), dest.Port()))
}

// Spells reports whether l holds dest's address, or a range with it, for dest's port.
func (l List) Spells(dest netip.AddrPort) bool {
	want := addrPattern(dest.Addr(), dest.Port())
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.kind == addresses && p.Covers(want) })
}

// Opens reports whether l permits host, a single name or address, on any of its ports.
func (l List) Opens(host Pattern) bool {
	return slices.ContainsFunc(l, func(p Pattern) bool {
		return p.Covers(host) || host.port == 0 && p.WithPort(0).Covers(host)
	})
}
