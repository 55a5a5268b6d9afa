package egress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"sync"
	"syscall"

	"github.com/remit/remit/internal/base/record"
)

// maxTried bounds the places that an egress remembers.
const maxTried = 1024

// attempts remembers the connections that failed without being blocked.
type attempts struct {
	mu sync.Mutex
	// failures holds no kind for a place that was reached at least once.
	failures map[string]record.Difference
}

// note sets what became of an attempt on a place, unless one has succeeded.
func (a *attempts) note(to target, kind record.DifferenceKind, detail string) {
	place := to.String()
	if to.addr.IsLoopback() {
		place = fmt.Sprint("localhost:", to.port) // Programs try both of its addresses.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	earlier, known := a.failures[place]
	if known && (earlier.Kind == "" || kind == record.NoServer) || !known && len(a.failures) >= maxTried {
		return
	}
	if a.failures == nil {
		a.failures = map[string]record.Difference{}
	}
	a.failures[place] = record.Difference{Kind: kind, Target: place, Detail: detail}
}

// dial is [Egress.connect], and remembers the outcome.
func (e *Egress) dial(ctx context.Context, to target, proxy *url.URL) (net.Conn, error) {
	const allowed = "is allowed, but "
	e.attempts.note(to, record.Unanswered, allowed+"had not answered when the command gave up")
	conn, err := e.connect(ctx, to, proxy)
	_, noName := errors.AsType[*net.DNSError](err)
	errno, hasErrno := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil, errors.Is(err, ErrBlocked):
		e.attempts.note(to, "", "")
	case ctx.Err() != nil:
	case proxy != nil:
		e.attempts.note(to, record.Unanswered, allowed+"your proxy did not connect to it")
	case noName:
		e.attempts.note(to, record.Unanswered, allowed+"this machine cannot look up its name")
	case hasErrno:
		e.attempts.note(to, record.Unanswered, allowed+"did not answer: "+errno.Error())
	default:
		e.attempts.note(to, record.Unanswered, allowed+"did not answer")
	}
	return conn, err
}

// Served tells that a port on loopback has a server other than the host's.
func (e *Egress) Served(port uint16) { e.attempts.note(target{addr: loopback4(), port: port}, "", "") }

// Unanswered lists the places that the command was free to reach, and never did.
func (e *Egress) Unanswered() (list []record.Difference) {
	e.attempts.mu.Lock()
	defer e.attempts.mu.Unlock()
	for _, place := range slices.Sorted(maps.Keys(e.attempts.failures)) {
		if failure := e.attempts.failures[place]; failure.Kind != "" {
			list = append(list, failure)
		}
	}
	return list
}
