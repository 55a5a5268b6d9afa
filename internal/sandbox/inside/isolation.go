//go:build linux

package inside

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/wire"
)

const selfConfined = "a program gave itself Landlock rules: they did not bind the changes that remit made for it"

// isolation says how each limit was held, and what this run lacked.
func (in *state) isolation() record.Isolation {
	iso := record.Isolation{Level: record.Full}
	if in.bare {
		iso.Level, iso.Missing = record.Reduced, in.missing()
	}
	if in.table != nil {
		iso.Missing = append(iso.Missing, in.table.Notes...)
	}
	lacks := func(condition bool, what string) {
		if condition {
			iso.Missing = append(iso.Missing, what)
		}
	}
	holds := func(name, value string, inCgroup bool, otherwise string) {
		if inCgroup {
			otherwise = fmt.Sprintf("cgroup v%d", in.Cgroup.Version)
		}
		iso.Limits = append(iso.Limits, record.EnforcedLimit{Name: name, Value: value, By: otherwise})
	}
	lacks(in.Spec.WritesOnly, "blocked reads are not named (watch: writes)")
	lacks(in.landlock < landlockUnixSockets && !in.bare, "only the watcher stops datagrams to the host's Unix sockets (Landlock before ABI 9)")

	limits := in.Spec.Limits
	if limits.Timeout > 0 {
		holds(wire.Timeout, limits.Timeout.String(), false, "remit")
	}
	if limits.Processes > 0 {
		by, gap := "RLIMIT_NPROC", "a brief stop at the process limit may go unnamed (no cgroup is delegated)"
		if in.bare {
			by, gap = "remit", "the command can pass the process limit briefly, and is then killed (no cgroup is delegated)"
		} else if os.Geteuid() == 0 {
			by, gap = "remit", "root can pass the process limit briefly, and is then killed (no cgroup is delegated)"
		}
		holds(wire.Processes, strconv.Itoa(limits.Processes), in.Cgroup.Processes, by)
		lacks(!in.Cgroup.Processes && !limits.DefaultProcesses, gap)
	}
	if in.Cgroup.Memory || !limits.DefaultMemory {
		holds(wire.Memory, strconv.FormatInt(limits.Memory, 10), in.Cgroup.Memory, "RLIMIT_DATA")
		lacks(!in.Cgroup.Memory, "the memory limit binds each process alone, leaves out shared memory, and is not named when reached (no cgroup is delegated)")
	}
	return iso
}

// missing lists the guarantees of the full level that a reduced sandbox lacks.
// Each begins with its topic, by which docs/levels.md explains it.
func (in *state) missing() []string {
	files := in.Spec.Layout
	_, hides := files.HiddenInWritable()
	hidesLater := slices.ContainsFunc(files.Globs, func(g layout.Glob) bool { return g.Access == layout.Hidden }) ||
		slices.ContainsFunc(files.Sorted(), func(z layout.Zone) bool { return z.Access == layout.Hidden && z.Absent })
	hostCaches := slices.ContainsFunc(in.Spec.Home.Caches, func(c layout.Cache) bool { return c.Host != "" })

	var list []string
	for _, gap := range []struct {
		applies bool
		what    string
	}{
		{!files.Unprotected, "protected paths: a change to settings or hooks is refused, not held (no mounts)"},
		{hides || hidesLater, "hidden paths: in a writable folder only the watcher refuses a read; a program that swaps paths under it can read them (no mounts)"},
		{len(in.Spec.Hold) > 0, "grants: the approved files are not copied; a change stops the command, which may have read it by then (no mounts)"},
		{true, "loopback: it is the host's, so its ports may be taken, and other local programs can reach the command's servers and its way out (no network namespace)"},
		{true, "UDP: it fails even on loopback, unnamed, and so do names in programs that cannot ask over TCP, as with musl (no network namespace)"},
		{in.landlock < landlockUnixSockets, "Unix sockets: abstract and datagram ones fail, and only the watcher tells the host's in a writable folder from the command's (Landlock before ABI 9)"},
		{true, "file names: a masked or hidden path's existence, size and times show (no mounts)"},
		{true, "private folders: $HOME and $TMPDIR are on disk; /tmp, /dev/shm, System V IPC and new terminals cannot be used (no mounts)"},
		{hostCaches, "caches: your own download caches are not available inside (no mounts)"},
		{true, "other processes: their command lines show, and their priority can be lowered (no PID namespace)"},
		{true, "leftover processes: they are killed one group at a time, and survive a SIGKILL of remit's init (no PID namespace)"},
		{in.landlock < landlockScopes, "signals: the command can signal your other processes, and so kill its init and escape its limits (Landlock before ABI 6)"},
	} {
		if gap.applies {
			list = append(list, gap.what)
		}
	}
	return list
}
