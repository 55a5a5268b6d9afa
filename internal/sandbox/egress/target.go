package egress

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// A target is where the command means to go: a name if it used one, else an address.
type target struct {
	name string
	addr netip.Addr
	port uint16
}

func (t target) String() string {
	if t.name != "" {
		return t.name + ":" + strconv.Itoa(int(t.port))
	}
	return netip.AddrPortFrom(t.addr, t.port).String()
}

func (t target) pattern() hosts.Pattern {
	p, _ := hosts.Parse(t.String()) // What does not parse has not passed check.
	return p
}

// hostHeader leaves out the usual port of HTTPS or of HTTP.
func (t target) hostHeader(secure bool) string {
	if secure {
		return strings.TrimSuffix(t.String(), ":443")
	}
	return strings.TrimSuffix(t.String(), ":80")
}

func (e *Egress) target(dest netip.AddrPort) target {
	addr := dest.Addr().Unmap().WithZone("")
	if name, ok := e.names.name(addr); ok {
		return target{name: name, port: dest.Port()}
	}
	// The kernel takes the unspecified address for loopback.
	switch addr {
	case netip.IPv4Unspecified():
		addr = loopback4()
	case netip.IPv6Unspecified():
		addr = netip.IPv6Loopback()
	}
	return target{addr: addr, port: dest.Port()}
}

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }
