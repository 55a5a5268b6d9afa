package sandbox

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/cache"
	"github.com/remit/remit/internal/sandbox/cgroup"
	"github.com/remit/remit/internal/sandbox/wire"
)

// ErrUnsupported is nil where remit can confine commands.
var ErrUnsupported error

// A Sandbox is a set of namespaces, for one command.
type Sandbox struct {
	initPath string
	// spawned is closed once pid and channel are set, or err.
	spawned chan struct{}
	pid     int
	channel *wire.Channel
	err     error

	spec   Spec
	cgroup *cgroup.Group
	caches *cache.Run
	// warm is set for a sandbox that has waited among the spares.
	warm bool
	// bare is set for a sandbox without namespaces.
	bare bool
}

// Start begins to make a sandbox with the init at initPath, and returns at once,
// so that the caller can work out its [Spec] meanwhile. The caller must close it.
func Start(initPath string) *Sandbox {
	if s := takeSpare(initPath); s != nil {
		return s
	}
	s := &Sandbox{initPath: initPath}
	s.beginSpawn()
	return s
}

func (s *Sandbox) beginSpawn() {
	s.spawned = make(chan struct{})
	go func() {
		defer close(s.spawned)
		s.err = s.spawn()
	}()
}

// restart replaces a sandbox whose command has not run.
func (s *Sandbox) restart(bare bool) {
	caches := s.caches
	s.caches = nil
	s.Close()
	*s = Sandbox{initPath: s.initPath, bare: bare, spec: s.spec, caches: caches}
	s.beginSpawn()
	s.err = s.sendSpec()
}

// awaitSpawn waits until init has been started.
func (s *Sandbox) awaitSpawn() error {
	<-s.spawned
	return s.err
}

// Close ends the sandbox, and waits until the kernel has taken it down.
func (s *Sandbox) Close() {
	<-s.spawned
	if s.channel != nil {
		s.channel.Close()
	}
	s.wait()
	s.cgroup.Remove()
	s.caches.End(nil)
}

// wait returns when init is gone, and with it every process of its namespace.
func (s *Sandbox) wait() {
	for s.pid > 0 {
		if _, err := unix.Wait4(s.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			s.pid = 0
		}
	}
}
