//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
)

func (f *Fixture) InWorkspace() string { return "workspace: " + f.Workspace }

// A Latch holds a sandboxed script until the test opens it.
type Latch struct {
	*Fixture
	path string
}

func (f *Fixture) Latch(name string) Latch {
	f.Write(f.Outside+"/hold", `until [ -e "$1" ]; do sleep 0.1; done`)
	return Latch{f, f.Outside + "/" + name}
}

// Wait is the command that waits at the latch.
func (l Latch) Wait() string { return "sh " + l.Outside + "/hold " + l.path }

func (l Latch) Open() { l.Write(l.path, "") }

// Waiting lists the processes at the latch, as /proc/PID.
func (l Latch) Waiting() (found []string) {
	for _, path := range Must(filepath.Glob("/proc/[0-9]*/cmdline"))(l) {
		if line, _ := os.ReadFile(path); string(line) == strings.ReplaceAll(l.Wait()+" ", " ", "\x00") {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func (l Latch) AwaitReached() {
	l.Helper()
	l.Eventually("a process at "+l.path, func() bool { return len(l.Waiting()) > 0 })
}

func (l Latch) AwaitDeserted() {
	l.Helper()
	l.Eventually("no process at "+l.path, func() bool { return len(l.Waiting()) == 0 })
}

// Refusal drops the value of a call that is to fail.
func Refusal[T any](_ T, err error) error { return err }

// Frozen reports whether a process, given as /proc/PID, is stopped by a signal.
func Frozen(process string) bool {
	status, _ := os.ReadFile(process + "/status")
	return strings.Contains(string(status), "State:\tT")
}

// AwaitFrozen returns a process that is stopped at the latch.
func (l Latch) AwaitFrozen() (process string) {
	l.Helper()
	l.Eventually("a frozen process at "+l.path, func() bool {
		for _, process = range l.Waiting() {
			if Frozen(process) {
				return true
			}
		}
		return false
	})
	return process
}
