package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

const (
	// dialTime bounds the lookup, the connection and a proxy's handshake together.
	dialTime = 30 * time.Second
	// attemptTime bounds one address while others wait their turn.
	attemptTime = 4 * time.Second
)

// connect connects to a target that passed check, through proxy if there is one.
func (e *Egress) connect(ctx context.Context, to target, proxy *url.URL) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	if to.name == "" {
		if err := e.checkAlias(ctx, to, to.addr); err != nil {
			return nil, err
		}
	}
	switch {
	case proxy != nil:
		return e.tunnel(ctx, to, proxy)
	case to.name == "":
		return e.config.Dial(ctx, "tcp", to.String())
	}
	addrs, err := e.lookup(ctx, to.name)
	if err != nil {
		return nil, err
	}
	if addrs, err = e.checkResolved(to, addrs); err != nil {
		return nil, err
	}
	if err := e.checkAlias(ctx, to, addrs...); err != nil {
		return nil, err
	}
	var firstErr error
	for i, addr := range addrs {
		limit := attemptTime
		if i == len(addrs)-1 {
			limit = dialTime
		}
		attempt, cancel := context.WithTimeout(ctx, limit)
		conn, err := e.config.Dial(attempt, "tcp", netip.AddrPortFrom(addr, to.port).String())
		cancel()
		if err == nil {
			return conn, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// lookup returns at least one address, IPv4 first since IPv6 is more often broken.
func (e *Egress) lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	found, err := e.config.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no address", name)
	}
	addrs := make([]netip.Addr, len(found))
	for i, addr := range found {
		addrs[i] = addr.Unmap()
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addrs, nil
}

// withErrno gives err the nearest errno, unless it has one or is a block.
func withErrno(err error) error {
	if _, ok := errors.AsType[syscall.Errno](err); ok || errors.Is(err, ErrBlocked) {
		return err
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("%w: %w", err, syscall.ETIMEDOUT)
	}
	return fmt.Errorf("%w: %w", err, syscall.EHOSTUNREACH)
}
