package egress

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// ServesLoopback reports whether the host has a listed server on dest's port, at dest's address or at one of localhost's.
func (e *Egress) ServesLoopback(dest netip.AddrPort) bool {
	return slices.ContainsFunc([]netip.Addr{e.target(dest).addr, loopback4(), netip.IPv6Loopback()}, func(addr netip.Addr) bool {
		server := netip.AddrPortFrom(addr, dest.Port())
		return e.config.Hosts.Spells(server) && hostListens(server)
	})
}

// hostListens reports whether a socket on the host would accept a connection
// to dest, without making one. In doubt it says yes, so that no block goes unnamed.
func hostListens(dest netip.AddrPort) bool {
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.Open(path)
		if err != nil {
			ipv6Off := errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(path, "6")
			return !ipv6Off
		}
		found := tableListens(table, dest)
		table.Close()
		if found {
			return true
		}
	}
	return false
}

func tableListens(table io.Reader, dest netip.AddrPort) bool {
	const stateListen = "0A"
	port := fmt.Sprintf(":%04X", dest.Port())
	rows := bufio.NewScanner(table)
	rows.Scan() // the heading
	for rows.Scan() {
		row := strings.Fields(rows.Text())
		if len(row) < 4 {
			continue
		}
		if row[3] != stateListen {
			break // Listeners come first, and the rest is slow to read.
		}
		if digits, ok := strings.CutSuffix(row[1], port); ok {
			// The table does not say whether a listener on :: takes IPv4 too.
			bound := parseKernelAddr(digits)
			if bound == dest.Addr() || bound.IsUnspecified() && (bound.Is6() || dest.Addr().Is4()) {
				return true
			}
		}
	}
	return rows.Err() != nil
}

// parseKernelAddr reads an address printed as 32-bit words in the machine's byte order.
func parseKernelAddr(digits string) netip.Addr {
	b, err := hex.DecodeString(digits)
	if err != nil {
		return netip.Addr{}
	}
	for word := b; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, _ := netip.AddrFromSlice(b)
	return addr.Unmap()
}
