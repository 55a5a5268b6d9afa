package hosts

import (
	"net/netip"
	"slices"
	"sync"
)

type ranges struct {
	reserved                  []netip.Prefix
	global6, nat64, sixToFour netip.Prefix
}

var knownRanges = sync.OnceValue(func() ranges {
	p := netip.MustParsePrefix
	return ranges{
		reserved: []netip.Prefix{
			p("0.0.0.0/8"),        // unspecified
			p("10.0.0.0/8"),       // private
			p("100.64.0.0/10"),    // carrier-grade NAT
			p("127.0.0.0/8"),      // loopback
			p("168.63.129.16/32"), // Azure's channel from a machine to its host
			p("169.254.0.0/16"),   // link-local
			p("172.16.0.0/12"),    // private
			p("192.0.0.0/24"),     // protocol assignments
			p("192.168.0.0/16"),   // private
			p("198.18.0.0/15"),    // benchmarking, and the sandbox's made-up addresses
			p("224.0.0.0/3"),      // multicast, reserved and broadcast
			p("2001::/32"),        // Teredo
		},
		global6:   p("2000::/3"),
		nat64:     p("64:ff9b::/96"),
		sixToFour: p("2002::/16"),
	}
})

// Public reports whether addr belongs to the open internet, as opposed to
// loopback, private, link-local, multicast and other reserved ranges. An IPv6
// address that carries an IPv4 one is judged by what it carries.
func Public(addr netip.Addr) bool {
	addr = Carried(addr)
	return addr.IsValid() && unreserved(netip.PrefixFrom(addr, addr.BitLen()))
}

// Carried returns the IPv4 address within an IPv4-mapped, NAT64 or 6to4
// address, and any other address as it is.
func Carried(addr netip.Addr) netip.Addr {
	b := addr.As16()
	switch r := knownRanges(); {
	case r.nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case r.sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr.Unmap()
}

func publicRange(prefix netip.Prefix) bool {
	if prefix.IsSingleIP() {
		return Public(prefix.Addr())
	}
	return unreserved(prefix)
}

func unreserved(prefix netip.Prefix) bool {
	r := knownRanges()
	if prefix.Addr().Is6() && (!r.global6.Contains(prefix.Addr()) || prefix.Overlaps(r.sixToFour)) {
		return false
	}
	return !slices.ContainsFunc(r.reserved, prefix.Overlaps)
}
