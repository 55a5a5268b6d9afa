//go:build linux

// Package cgroup limits a command's processes and memory together, where the
// user may make control groups. Call [New]; the group says what it could take on.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Info says which limits a group holds.
type Info struct {
	Version           int
	Processes, Memory bool
}

// A Group is the control groups of one command. A nil one holds nothing.
type Group struct {
	Info
	// JoinFiles are the open files to which a task is written to join.
	JoinFiles []int

	pids, memory string // folders
}

// New returns a group with as many of the limits as this machine delegates.
// Zero is no limit.
func New(processes int, memory int64) *Group {
	g := &Group{}
	if processes == 0 && memory == 0 {
		return g
	}
	own, _ := os.ReadFile("/proc/self/cgroup") // Without it, nothing is delegated.
	g.create("/sys/fs/cgroup", string(own), processes, memory)
	return g
}

func (g *Group) create(root, own string, processes int, memory int64) {
	name := fmt.Sprintf("remit-%d-%s", os.Getpid(), rand.Text()[:8])
	bytes := strconv.FormatInt(memory, 10)
	var pidsParent, memoryParent string
	joinFile, limitFile, swap := "cgroup.procs", "memory.max", [2]string{"memory.swap.max", "0"}
	if exists(filepath.Join(root, "cgroup.controllers")) {
		g.Version = 2
		// systemd limits each unit's tasks, on a small machine to fewer than remit's default. The command keeps that limit.
		if outer, err := strconv.Atoi(read(ownV2(root, own), "pids.max")); err == nil {
			processes = min(processes, outer)
		}
		pidsParent, memoryParent = parentsV2(root, own, processes, memory)
	} else {
		g.Version = 1
		pidsParent, memoryParent = parentV1(root, own, "pids"), parentV1(root, own, "memory")
		joinFile, limitFile, swap = "tasks", "memory.limit_in_bytes", [2]string{"memory.memsw.limit_in_bytes", bytes}
		if processes == 1 {
			processes++ // The thread that forks the command is in the group for a moment.
		}
	}
	if processes > 0 && pidsParent != "" {
		g.pids = filepath.Join(pidsParent, name)
		g.Processes = makeGroup(g.pids) == nil && write(g.pids, "pids.max", strconv.Itoa(processes)) == nil && g.open(g.pids, joinFile)
	}
	if memory > 0 && memoryParent != "" {
		g.memory = filepath.Join(memoryParent, name)
		g.Memory = makeGroup(g.memory) == nil && write(g.memory, limitFile, bytes) == nil &&
			(g.Processes && g.memory == g.pids || g.open(g.memory, joinFile))
		_ = write(g.memory, swap[0], swap[1]) // The file exists only where swap is counted.
	}
}

// parentV1 returns remit's own group in the controller's hierarchy.
func parentV1(root, own, controller string) string {
	for line := range strings.Lines(own) {
		if _, path, ok := strings.Cut(strings.TrimSpace(line), ":"+controller+":"); ok {
			return filepath.Join(root, controller, path)
		}
	}
	return ""
}

// ownV2 returns remit's own group.
func ownV2(root, own string) string {
	_, path, _ := strings.Cut(own, "0::")
	return filepath.Join(root, strings.TrimSpace(path))
}

// parentsV2 returns the group whose children have each controller, or "". A
// process is in one group only, so the two never differ. One that holds
// processes cannot give memory to children, so the command's group may go beside
// remit's own, but only if that lifts no limit from the command.
func parentsV2(root, own string, processes int, memory int64) (pidsParent, memoryParent string) {
	if !strings.Contains(own, "0::") {
		return "", ""
	}
	dir := ownV2(root, own)
	ifDelegates := func(dir, controller string) string {
		if slices.Contains(strings.Fields(read(dir, "cgroup.subtree_control")), controller) {
			return dir
		}
		return ""
	}
	if read(dir, "cgroup.subtree_control") != "" || dir == root {
		return ifDelegates(dir, "pids"), ifDelegates(dir, "memory")
	}
	pidsParent, memoryParent = ifDelegates(filepath.Dir(dir), "pids"), ifDelegates(filepath.Dir(dir), "memory")
	for file, replacement := range map[string]int64{
		"pids.max": int64(processes), "memory.max": memory, "memory.high": memory, "memory.swap.max": 0, "cpu.max": 0, "io.max": 0,
	} {
		value := read(dir, file)
		limit, _ := strconv.ParseInt(value, 10, 64) // Nothing replaces a limit that is no number.
		if value != "" && !strings.HasPrefix(value, "max") && (replacement == 0 || replacement > limit) {
			return "", ""
		}
	}
	return pidsParent, memoryParent
}

// removeOrphans removes the groups that a killed remit left in parent.
func removeOrphans(parent string) {
	siblings, _ := filepath.Glob(filepath.Join(parent, "remit-*-*"))
	for _, sibling := range siblings {
		pid, err := strconv.Atoi(strings.Split(filepath.Base(sibling), "-")[1])
		if err == nil && pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = unix.Rmdir(sibling) // It fails for one that is in use.
		}
	}
}

func makeGroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (g *Group) open(dir, joinFile string) bool {
	fd, err := unix.Open(filepath.Join(dir, joinFile), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		g.JoinFiles = append(g.JoinFiles, fd)
	}
	return err == nil
}

// ProcessesReached reports whether a fork failed at the limit.
func (g *Group) ProcessesReached() bool { return g.Processes && counted(g.pids, "pids.events", "max") }

// MemoryReached reports whether a process was killed at the limit.
func (g *Group) MemoryReached() bool {
	return g.Memory && (counted(g.memory, "memory.events", "oom_kill") || counted(g.memory, "memory.oom_control", "oom_kill"))
}

// Remove deletes the group, once its processes are gone.
func (g *Group) Remove() {
	if g == nil {
		return
	}
	for _, fd := range g.JoinFiles {
		unix.Close(fd)
	}
	for _, dir := range []string{g.pids, g.memory} {
		if dir != "" {
			_ = unix.Rmdir(dir) // What stays is removed by a later run.
			removeOrphans(filepath.Dir(dir))
		}
	}
	*g = Group{}
}

func counted(dir, file, key string) bool {
	for line := range strings.Lines(read(dir, file)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+" "); ok {
			return value != "0"
		}
	}
	return false
}

func read(dir, file string) string {
	data, _ := os.ReadFile(filepath.Join(dir, file)) // An absent file says nothing.
	return strings.TrimSpace(string(data))
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }
