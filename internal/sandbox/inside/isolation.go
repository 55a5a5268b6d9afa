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

// isolation says how each limit was held, and what this run lacked.
func (in *state) isolation() record.Isolation {
	iso := record.Isolation{Level: record.Full}
	if in.reduced() {
		iso.Level, iso.Missing = record.Reduced, in.missing()
	}
	if in.table != nil {
		iso.Missing = append(iso.Missing, in.table.Notes...)
	}
	iso.Missing = append(iso.Missing, toInspect("new protected paths", "appeared", in.guard.Doubted())...)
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
	lacks(in.landlock < landlockRename, "files cannot be renamed or linked across folders (Landlock before ABI 2)")
	lacks(in.landlock < landlockTruncate && !in.gaps.Namespaces, "a file given as standard input can be truncated (Landlock before ABI 3)")
	lacks(in.landlock < landlockUnixSockets && !in.reduced(), "only the watcher stops datagrams to the host's Unix sockets (Landlock before ABI 9)")

	limits := in.Spec.Limits
	if limits.Timeout > 0 {
		holds(wire.Timeout, limits.Timeout.String(), false, "remit")
	}
	if limits.Processes > 0 {
		by, gap := "RLIMIT_NPROC", "a brief stop at the process limit may go unnamed (no cgroup is delegated)"
		if in.gaps.Namespaces {
			by, gap = "remit", "the command can pass the process limit briefly, and is then killed (no cgroup is delegated)"
		} else if os.Geteuid() == 0 {
			by, gap = "remit", "root can pass the process limit briefly, and is then killed (no cgroup is delegated)"
		}
		holds(wire.Processes, strconv.Itoa(limits.Processes), in.Cgroup.Processes, by)
		lacks(!in.Cgroup.Processes, gap)
	}
	if limits.Memory > 0 {
		holds(wire.Memory, strconv.FormatInt(limits.Memory, 10), in.Cgroup.Memory, "RLIMIT_DATA")
		lacks(!in.Cgroup.Memory, "the memory limit binds each process alone, leaves out shared memory, and is not named when reached (no cgroup is delegated)")
	}
	return iso
}

// missing lists the guarantees of the full level that a reduced sandbox lacks.
// Each begins with its topic, by which docs/levels.md explains it.
func (in *state) missing() []string {
	bare, blind := in.gaps.Namespaces, in.gaps.Listener
	watched := bare && !blind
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
		{blind, "record: nothing that is blocked is named, and no change is seen, so none can be undone (no seccomp listener)"},
		{blind, "network: no host can be reached, not even a listed one (no seccomp listener)"},
		{blind && len(in.Spec.Hold) > 0, "grants: the approved files are checked only at the start (no seccomp listener)"},
		{blind && hidesLater, "hidden paths: those that appear during the run can be read (no seccomp listener)"},
		{blind && !bare, "protected paths: absent ones can be created, and are quarantined afterwards (no seccomp listener)"},
		{blind && bare, "protected paths: nothing stops a change; it is found afterwards, and what is left is quarantined (no seccomp listener)"},
		{blind && bare, "file modes: the mode, owner, times and attributes of any of your files can be changed (no seccomp listener)"},
		{blind && !bare, "file modes: the mode, owner and times of a file given as a standard stream can be changed (no seccomp listener)"},
		{blind && bare, "loopback: no TCP or UDP socket can be made (no seccomp listener)"},
		{blind && in.gaps.UnixSockets, "Unix sockets: only pairs work (no seccomp listener, and Landlock before ABI 9)"},

		{watched, "protected paths: only the watcher refuses a change, and remit checks again afterwards; a program that swaps paths under it can get through (no mounts)"},
		{watched && (hides || hidesLater), "hidden paths: in a writable folder only the watcher refuses them; a program that swaps paths under it can read and change them (no mounts)"},
		{watched, "file modes: outside the writable folders only the watcher guards mode, owner, times and attributes (no mounts)"},
		{watched && len(in.Spec.Hold) > 0, "grants: the approved files are not copied; a change stops the command, which may have read it by then (no mounts)"},
		{watched, "loopback: it is the host's, so its ports may be taken, and other local programs can reach the command's servers and its way out (no network namespace)"},
		{watched, "UDP: it fails even on loopback, unnamed, and so do names in programs that cannot ask over TCP, as with musl (no network namespace)"},
		{watched && in.gaps.UnixSockets, "Unix sockets: abstract and datagram ones fail, and only the watcher tells the host's in a writable folder from the command's (Landlock before ABI 9)"},

		{bare, "file names: a masked or hidden path's existence, size and times show (no mounts)"},
		{bare, "private folders: $HOME and $TMPDIR are on disk; /tmp, /dev/shm, System V IPC and new terminals cannot be used (no mounts)"},
		{bare && hostCaches, "caches: your own download caches are not available inside (no mounts)"},
		{bare, "other processes: their command lines show, and their priority can be lowered (no PID namespace)"},
		{bare, "leftover processes: they are killed one group at a time, and survive a SIGKILL of remit's init (no PID namespace)"},
		{bare && in.landlock < landlockScopes, "signals: the command can signal your other processes, and so kill its init and escape its limits (Landlock before ABI 6)"},
		{bare && in.gaps.Truncation, "truncation: a file can be truncated only through a descriptor (Landlock before ABI 3)"},
	} {
		if gap.applies {
			list = append(list, gap.what)
		}
	}
	return append(list, toInspect("changed protected paths", "changed or vanished", in.guard.Changed())...)
}

// toInspect returns a line about paths, if there are any.
func toInspect(topic, event string, paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	const most = 20
	return []string{fmt.Sprintf("%s: %d %s during the run; if that was not you, inspect them: %.200q", topic, len(paths), event, paths[:min(most, len(paths))])}
}
