//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	// with-etc FOLDER UID PROGRAM ARG... starts in user and mount namespaces of its own.
	Probes["with-etc"] = func(args []string) error {
		runtime.LockOSThread() // Capabilities belong to a thread.
		if ids, err := os.ReadFile("/proc/self/uid_map"); err != nil || strings.Contains(string(ids), "4294967295") {
			return errors.New("not in a namespace of the test's own")
		}
		uid, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return err
		}
		if err := unix.Mount(args[0], "/etc", "", unix.MS_BIND, ""); err != nil {
			return err
		}
		err = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
		if uid != os.Getuid() {
			err = errors.Join(err, syscall.Setgid(uid), syscall.Setuid(uid))
		}
		if err != nil {
			return err
		}
		return syscall.Exec(args[2], args[2:], os.Environ())
	}
}

// A Managed machine has an administrator's policy, and a user who is not root.
type Managed struct {
	*Fixture
	uid int
}

func NewManaged(t *testing.T, adminPolicy, userPolicy string) *Managed {
	m := &Managed{NewFixture(t), os.Getuid()}
	m.Policy("%s", userPolicy)
	if m.uid == 0 {
		m.uid = ordinaryUID
		m.Check(filepath.WalkDir(m.Root, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(path, m.uid, m.uid))
		}))
	}
	m.Write(m.Root+"/etc/passwd", fmt.Sprintf("root:x:0:0::/root:/bin/sh\nuser:x:%d:%[1]d::%s:/bin/sh\n", m.uid, m.Home))
	m.Write(m.Root+"/etc/hosts", "127.0.0.1 localhost\n")
	m.Write(m.Root+"/etc/resolv.conf", "")
	m.AdminPolicy(adminPolicy)
	return m
}

func (m *Managed) AdminPolicy(text string) {
	m.Write(m.Root+"/etc/remit/policy.yaml", strings.ReplaceAll(text, "OUTSIDE", m.Outside))
}

func (m *Managed) as(uid int, env []string, args ...string) Output {
	m.Helper()
	cmd := m.Command(args...)
	cmd.Path, cmd.Args = BinDir+"/probe", append([]string{"probe", "with-etc", m.Root + "/etc", strconv.Itoa(uid)}, cmd.Args...)
	cmd.Env = env
	ids := func(own int) []syscall.SysProcIDMap {
		mapped := []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
		if os.Getuid() == 0 {
			mapped = append(mapped, syscall.SysProcIDMap{ContainerID: m.uid, HostID: m.uid, Size: 1})
		}
		return mapped
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
		UidMappings: ids(os.Getuid()), GidMappings: ids(os.Getgid()),
	}
	return m.OutputOf(cmd)
}

func (m *Managed) User(args ...string) Output { return m.as(m.uid, m.Env, args...) }

// Sudo needs tests that run as root, since a namespace cannot make a second owner of files.
func (m *Managed) Sudo(args ...string) Output {
	return m.as(0, []string{"HOME=" + m.Root + "/root", "XDG_STATE_HOME=" + m.Home + "/.local/state"}, args...)
}

func (m *Managed) Request(args ...string) string {
	m.Helper()
	out := m.User(args...)
	m.WantSaid(out, 126, "is unanswered")
	return regexp.MustCompile(`request (\w+) is unanswered`).FindStringSubmatch(out.Stderr)[1]
}
