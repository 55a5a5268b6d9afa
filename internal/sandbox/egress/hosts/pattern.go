// Package hosts reads and matches the entries of a policy's sandbox.hosts.
//
// Call [ParseList], then ask the [List] about a name or an address.
package hosts

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// maxEntry bounds an entry, and with it the error that quotes the entry.
const maxEntry = 300

type kind uint8

const (
	anyPublic kind = iota + 1
	exactName
	subdomains
	addresses
)

// A Pattern is one entry. The zero Pattern matches nothing.
type Pattern struct {
	kind   kind
	name   string
	prefix netip.Prefix
	port   uint16 // 0 is every port
}

// Parse reads an entry: a name, "*.name" (subdomains at any depth, but not the
// name itself), "*" (any public host), an address or a CIDR range. Each may end
// in ":port", for which IPv6 needs brackets: "[::1]:80", "[fd00::/8]:80".
func Parse(entry string) (Pattern, error) {
	if len(entry) > maxEntry {
		return Pattern{}, fmt.Errorf("host %.40q... is longer than %d bytes: write one host per entry", withoutUser(entry), maxEntry)
	}
	p, err := parse(entry)
	if err != nil {
		return Pattern{}, fmt.Errorf("host %q %w", withoutUser(entry), err)
	}
	return p, nil
}

// withoutUser keeps the password of a pasted URL out of an error.
func withoutUser(entry string) string {
	if at := strings.LastIndexByte(entry, '@'); at >= 0 {
		return "..." + entry[at:]
	}
	return entry
}

func parse(entry string) (Pattern, error) {
	switch {
	case entry == "":
		return Pattern{}, errors.New("is empty: write a name such as example.test, or remove the entry")
	case strings.Contains(entry, "://") || strings.ContainsAny(entry, "@?#"):
		return Pattern{}, errors.New("looks like a URL: write only the host and an optional port, such as example.test:443")
	case strings.ContainsFunc(entry, func(r rune) bool { return r > '\x7f' }):
		return Pattern{}, errors.New("is not ASCII: write the name in its Punycode (xn--) form")
	}
	host, port, err := splitPort(entry)
	if err != nil {
		return Pattern{}, err
	}
	p, err := parseHost(host)
	p.port = port
	return p, err
}

func splitPort(entry string) (host string, port uint16, err error) {
	var digits string
	switch {
	case entry[0] == '[':
		inner, rest, closed := strings.Cut(entry[1:], "]")
		if !closed || !strings.Contains(inner, ":") || rest != "" && rest[0] != ':' {
			return "", 0, errors.New("misplaces a bracket: only IPv6 takes them, as in [::1]:80")
		}
		if rest == "" {
			return inner, 0, nil
		}
		host, digits = inner, rest[1:]
	case strings.Count(entry, ":") == 1:
		host, digits, _ = strings.Cut(entry, ":")
	default:
		return entry, 0, nil
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || digits[0] == '0' {
		return "", 0, errors.New("has a bad port: write a number from 1 to 65535, or leave it out for every port")
	}
	return host, uint16(n), nil
}

func parseHost(host string) (Pattern, error) {
	if host == "*" {
		return Pattern{kind: anyPublic}, nil
	}
	if strings.Contains(host, "/") {
		return parseRange(host)
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		if addr.Zone() != "" {
			return Pattern{}, errors.New("has an IPv6 zone: leave out the % and what follows it")
		}
		return addrPattern(addr, 0), nil
	}
	name, wild := strings.CutPrefix(fold(host), "*.")
	switch {
	case strings.Contains(name, ":"):
		return Pattern{}, errors.New("is not an IPv6 address: write one such as ::1 or [::1]:80")
	case strings.Contains(name, "*"):
		return Pattern{}, errors.New("misplaces *: write it alone or as the first label, as in *.example.test")
	case endsInNumber(name):
		return Pattern{}, errors.New("is not a plain address: write four decimal numbers, such as 127.0.0.1, or a range such as 10.0.0.0/8")
	case !validFolded(name):
		return Pattern{}, errors.New("is not a valid name: write labels of 1 to 63 letters, digits, - and _, joined by dots, 253 bytes at most")
	case wild:
		return Pattern{kind: subdomains, name: name}, nil
	}
	return Pattern{kind: exactName, name: name}, nil
}

func parseRange(host string) (Pattern, error) {
	prefix, err := netip.ParsePrefix(host)
	switch {
	case err != nil:
		return Pattern{}, errors.New("has a path or a bad range: write only the host, or a range such as 10.0.0.0/8")
	case prefix.Addr().Is4In6():
		return Pattern{}, errors.New("is an IPv4-mapped range: write it as IPv4, such as 10.0.0.0/8")
	case prefix != prefix.Masked():
		return Pattern{}, fmt.Errorf("has bits set past its range: write %s, or %s alone", prefix.Masked(), prefix.Addr())
	}
	return Pattern{kind: addresses, prefix: prefix}, nil
}

func addrPattern(addr netip.Addr, port uint16) Pattern {
	addr = addr.Unmap()
	return Pattern{kind: addresses, prefix: netip.PrefixFrom(addr, addr.BitLen()), port: port}
}

// String returns the entry in its canonical form, which parses to p again.
func (p Pattern) String() string {
	host := p.name
	switch {
	case p.kind == anyPublic:
		host = "*"
	case p.kind == subdomains:
		host = "*." + p.name
	case p.prefix.IsSingleIP():
		host = p.prefix.Addr().String()
	case p.kind == addresses:
		host = p.prefix.String()
	}
	if p.port == 0 {
		return host
	}
	if p.prefix.Addr().Is6() {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(p.port))
}

// Covers reports whether p matches everything that other matches.
func (p Pattern) Covers(other Pattern) bool {
	if other.kind == 0 || p.port != 0 && p.port != other.port {
		return false
	}
	switch p.kind {
	case anyPublic:
		return other.kind != addresses || publicRange(other.prefix)
	case exactName:
		return other.kind == exactName && other.name == p.name
	case subdomains:
		return strings.HasSuffix(other.name, "."+p.name) || other.kind == subdomains && other.name == p.name
	case addresses:
		return other.kind == addresses && p.prefix.Bits() <= other.prefix.Bits() && p.prefix.Contains(other.prefix.Addr())
	}
	return false
}

// Single returns the name or the address that p stands for, unless it stands for many.
func (p Pattern) Single() (name string, addr netip.Addr, ok bool) {
	if p.prefix.IsSingleIP() {
		return "", p.prefix.Addr(), true
	}
	return p.name, netip.Addr{}, p.kind == exactName
}

// Port returns p's port, or 0 for every port.
func (p Pattern) Port() uint16 { return p.port }

// WithPort returns p for another port, or with 0 for every port.
func (p Pattern) WithPort(port uint16) Pattern {
	p.port = port
	return p
}
