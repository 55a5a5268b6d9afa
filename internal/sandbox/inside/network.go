//go:build linux

package inside

import (
	"cmp"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/wire"
)

// setUpNetwork brings up loopback, gives it the made-up addresses, and returns
// the socket on which the host answers DNS queries.
func setUpNetwork() (int, error) {
	dns, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	configure := func(name string, request uint, fill func(*unix.Ifreq) error) error {
		ifreq, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		return errors.Join(fill(ifreq), unix.IoctlIfreq(dns, request, ifreq))
	}
	resolver := netip.MustParseAddr(wire.Resolver).As4()
	step := machine.Capabilities
	err = cmp.Or(
		configure("lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error { r.SetUint16(unix.IFF_UP); return nil }),
		configure("lo:0", unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(resolver[:]) }),
		configure("lo:0", unix.SIOCSIFNETMASK, func(r *unix.Ifreq) error { return r.SetInet4Addr([]byte{255, 254, 0, 0}) }),
		unix.Bind(dns, &unix.SockaddrInet4{Addr: resolver, Port: 53}),
	)
	if err == nil {
		// The command has no capabilities, and these ports are its own.
		step, err = machine.Proc, writeSetting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")
	}
	// A namespace without capabilities, or a read-only /proc, is no passing fault.
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EROFS) {
		err = wire.UnfitError{Err: err, Step: step}
	}
	return dns, err
}

// networkFiles sends every name but the machine's own to the egress.
func networkFiles() map[string]string {
	hostname, _ := os.Hostname() // Without one, localhost is enough.
	return map[string]string{
		"/etc/resolv.conf": "nameserver " + wire.Resolver + "\n",
		"/etc/hosts":       "127.0.0.1 localhost " + hostname + "\n::1 localhost ip6-localhost ip6-loopback\n",
	}
}
