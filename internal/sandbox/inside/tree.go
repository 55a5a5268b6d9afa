//go:build linux

package inside

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// signalAll sends sig to every process of the command, and reports whether there was one.
func (in *state) signalAll(sig syscall.Signal) bool {
	// Anywhere but in init's own PID namespace, -1 would mean all of the user's processes.
	if os.Getpid() == 1 {
		return unix.Kill(-1, sig) == nil
	}
	found := descendants()
	for _, p := range found {
		// A group takes the signal in one step, however fast its members fork.
		if p.group > 1 && p.group != os.Getpid() {
			_ = unix.Kill(-p.group, sig) // Each kill fails only for what has just ended.
		}
		_ = unix.Kill(p.pid, sig)
	}
	return len(found) > 0
}

type process struct{ pid, group int }

// descendants lists the processes beneath init. As their subreaper it keeps them
// all, and as it leads a session, their groups hold no others.
func descendants() []process {
	entries, _ := os.ReadDir("/proc") // The caller tries again.
	children := map[int][]process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // It may have ended.
		// After the name come the state, the parent and the group.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 2 {
			parent, _ := strconv.Atoi(string(fields[1]))
			group, _ := strconv.Atoi(string(fields[2]))
			children[parent] = append(children[parent], process{pid, group})
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// hasChildren spares most runs the search through /proc.
func hasChildren() bool {
	return unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}
