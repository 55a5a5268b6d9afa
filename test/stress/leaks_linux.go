package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// eventually polls, as nothing signals that another process has let go of something.
func eventually(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// countEntries counts a process's descriptors in "fd", or its threads in "task".
func countEntries(pid int, folder string) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", pid, folder))
	check(err)
	return len(entries)
}

// children includes those that have ended and not been waited for.
func children(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // The pattern is well formed.
	if len(lists) == 0 {
		check(errors.New("this kernel does not list a process's children: use one with CONFIG_PROC_CHILDREN"))
	}
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			pid, err := strconv.Atoi(field)
			check(err)
			pids = append(pids, pid)
		}
	}
	return pids
}

// killChildren takes hold of each before it looks again, so that a reused ID is never hit.
func killChildren(parent int) {
	for _, pid := range children(parent) {
		if fd, err := unix.PidfdOpen(pid, 0); err == nil {
			if slices.Contains(children(parent), pid) {
				_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) // It may have ended.
			}
			unix.Close(fd)
		}
	}
}

// reapOrphans waits for all that this subreaper has inherited. It names and kills what outlasts limit.
func reapOrphans(limit time.Duration) (ended int, alive findings) {
	none := func() bool {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		for ; pid > 0; pid, err = unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil) {
			ended++
		}
		return errors.Is(err, unix.ECHILD)
	}
	if eventually(limit, none) {
		return ended, nil
	}
	for _, pid := range children(os.Getpid()) {
		argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // The ID is enough.
		alive = append(alive, fmt.Sprintf("the process %d %q", pid, argv))
	}
	eventually(waitLimit, func() bool { killChildren(os.Getpid()); return none() })
	return ended, alive
}

// strayMounts lists a process's mounts that lie in root, or that a sandbox made.
func strayMounts(pid int, root string) (stray findings) {
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/mounts", pid))
	check(err)
	for line := range strings.Lines(string(table)) {
		stray.addIf(strings.HasPrefix(line, "remit ") || strings.Contains(line, " "+root), "the mount %s", strings.TrimSpace(line))
	}
	return stray
}

// strayCgroups lists the control groups that are named after one of pids, unless a new process has that ID.
func strayCgroups(root string, pids []int) (stray findings) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		var pid int
		_, err := fmt.Sscanf(filepath.Base(path), "remit-%d-", &pid)
		stray.addIf(err == nil && slices.Contains(pids, pid) && errors.Is(unix.Kill(pid, 0), unix.ESRCH), "the cgroup %s", path)
		return nil // Other programs' groups come and go.
	})
	return stray
}

// lasting matches every file of a lab that may outlast its jobs.
var lasting = regexp.MustCompile(`^(` + strings.Join([]string{
	`cache/remit/homes/\w+/run-\w+(\.lock|/work-[\w-]+/work/incompat/volatile/dirty)`, // The next run removes an empty layer.
	`home/(\.config/remit/policy\.yaml|\.npm/_cacache/index-v5/0)`,
	`ws\d?/(\.env|job\d+\.(edit|gone|new))`,
	`outside/job\d+\.json`,
	`cache/remit/homes(\.swept|/\w+\.workspace|/\w+/[\w-]+/job\d+)`,
	`cache/remit/sessions-v1(\.pruned|/[\w-]+/tmp/(t|name))`,
	`state/remit/undo(\.swept|\.lock|/\w+/(changes|size|undone|approved|sums|modes|(held)?\d+w?))`,
	`state/remit/approvals/(pruned|ids/\w+|\w+/(\w+\.(grant-none|ask-\w+)|\.remit-\w+\.tmp))`, // What a kill leaves goes with the request.
	`state/remit/(records|undo/\w+)/\.remit-\w+\.tmp`,                                         // And these with the records.
	`state/remit/(records/\w+\.json|attempts-v1(\.pruned|/\w+)|workspace-sessions/\w+)`,
}, "|") + `)$`)

// strayFiles lists the temporary files and the unfinished runs.
func (l *lab) strayFiles() (stray findings) {
	check(fs.WalkDir(os.DirFS(l.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			stray.addIf(strings.HasPrefix(path, "tmp/") || strings.HasPrefix(entry.Name(), ".remit-"), "the folder %s", path)
		} else {
			stray.addIf(!lasting.MatchString(path), "the file %s", path)
		}
		return nil // A folder that cannot be listed has been named as a file.
	}))
	if l.level == record.Reduced {
		entries, err := os.ReadDir("/tmp") // The suite has its own.
		check(err)
		stray.addIf(len(entries) > 0, "in /tmp, %v", entries)
	}
	return stray
}
