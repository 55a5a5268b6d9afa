package hosts

import (
	"net/netip"
	"net/url"
)

// Confidential reports whether what is sent to a URL is encrypted or stays on this machine.
func Confidential(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // The zero address is not loopback.
	return u.Scheme == "https" || ip.IsLoopback() || u.Hostname() == "localhost"
}
