//go:build linux

package inside

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/wire"
)

// lateJoin is how long a command runs before it enters a cgroup v2 that holds only the
// default limits. Moving a process takes milliseconds, which a short command is so spared.
const lateJoin = 50 * time.Millisecond

// countInterval is how often tasks are counted where no cgroup does it.
func (in *state) countInterval() time.Duration {
	if in.Spec.Limits.DefaultProcesses {
		return 200 * time.Millisecond
	}
	return 25 * time.Millisecond
}

// joinAll moves every process of the command, until it finds none that has not moved.
func (in *state) joinAll() {
	moved := map[int]bool{}
	for before := -1; len(moved) > before; {
		before = len(moved)
		for _, p := range descendants() {
			if !moved[p.pid] && in.joinCgroups(p.pid) == nil { // It may have ended.
				moved[p.pid] = true
			}
		}
	}
}

// joinThreadCgroups moves the thread that forks the command. That takes
// microseconds, and moving a process milliseconds, but only cgroup v1 has it.
func (in *state) joinThreadCgroups() error {
	if in.Cgroup.Version != 1 {
		return nil
	}
	return in.joinCgroups(0)
}

func (in *state) joinCgroups(pid int) error {
	for _, fd := range in.cgroups {
		if _, err := unix.Write(fd, []byte(strconv.Itoa(pid))); err != nil {
			return fmt.Errorf("join a cgroup: %w", err)
		}
	}
	return nil
}

// limit binds the command, which is stopped at its first exec.
func (in *state) limit(pid int) error {
	limits := in.Spec.Limits
	late := in.Cgroup.Version == 2 && limits.DefaultProcesses && limits.DefaultMemory
	if late && len(in.cgroups) > 0 {
		time.AfterFunc(lateJoin, in.joinAll)
	} else if in.Cgroup.Version == 2 {
		if err := in.joinCgroups(pid); err != nil {
			return err
		}
	}
	if !limits.DefaultMemory && !in.Cgroup.Memory {
		// RLIMIT_AS would break V8, which reserves far more than it uses. This one breaks the sanitizers, so it is no default.
		if err := lowerLimit(pid, unix.RLIMIT_DATA, uint64(limits.Memory)); err != nil {
			return err
		}
	}
	if late || !in.Cgroup.Processes {
		if in.bare {
			in.taskLimit = limits.Processes // RLIMIT_NPROC would count all of the user's.
			return nil
		}
		// The kernel counts by user namespace, so init's threads count too.
		in.taskLimit = limits.Processes + threadsOf("1")
		return lowerLimit(pid, unix.RLIMIT_NPROC, uint64(in.taskLimit))
	}
	return nil
}

func lowerLimit(pid, resource int, value uint64) error {
	var old unix.Rlimit
	if err := unix.Prlimit(pid, resource, nil, &old); err != nil {
		return err
	}
	return unix.Prlimit(pid, resource, &unix.Rlimit{Cur: min(old.Cur, value), Max: min(old.Max, value)}, nil)
}

// countTasks names a process limit that an rlimit holds, and holds it for
// root, whom the kernel exempts.
func (s *supervision) countTasks() {
	if s.taskLimit == 0 {
		return
	}
	var tasks int
	if s.bare {
		for _, p := range descendants() {
			tasks += threadsOf(strconv.Itoa(p.pid))
		}
		if tasks > s.taskLimit {
			s.reached(wire.Processes)
			s.killAll()
		}
		return
	}
	entries, _ := os.ReadDir("/proc") // What cannot be counted is not named; the record says so.
	for _, entry := range entries {
		if name := entry.Name(); name[0] >= '1' && name[0] <= '9' {
			tasks += threadsOf(name)
		}
	}
	// The process whose fork failed, and the thread that started it, may be gone.
	if tasks >= s.taskLimit-2 && tasks > threadsOf("1")+1 {
		s.reached(wire.Processes)
	}
	if os.Geteuid() == 0 && tasks-threadsOf("1") > s.Spec.Limits.Processes {
		s.reached(wire.Processes)
		s.killAll()
	}
}

func threadsOf(pid string) int {
	var st unix.Stat_t
	if unix.Stat("/proc/"+pid+"/task", &st) != nil {
		return 0
	}
	return int(st.Nlink) - 2
}
