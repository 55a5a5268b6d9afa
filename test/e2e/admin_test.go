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
	probes["with-etc"] = func(args []string) error {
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

// A managed machine has an administrator's policy, and a user who is not root.
type managed struct {
	*fixture
	uid int
}

func newManaged(t *testing.T, adminPolicy, userPolicy string) *managed {
	m := &managed{newFixture(t), os.Getuid()}
	m.policy("%s", userPolicy)
	if m.uid == 0 {
		m.uid = ordinaryUID
		m.check(filepath.WalkDir(m.root, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(path, m.uid, m.uid))
		}))
	}
	m.write(m.root+"/etc/passwd", fmt.Sprintf("root:x:0:0::/root:/bin/sh\nuser:x:%d:%[1]d::%s:/bin/sh\n", m.uid, m.home))
	m.write(m.root+"/etc/hosts", "127.0.0.1 localhost\n")
	m.write(m.root+"/etc/resolv.conf", "")
	m.adminPolicy(adminPolicy)
	return m
}

func (m *managed) adminPolicy(text string) {
	m.write(m.root+"/etc/remit/policy.yaml", strings.ReplaceAll(text, "OUTSIDE", m.outside))
}

func (m *managed) as(uid int, env []string, args ...string) output {
	m.Helper()
	cmd := m.command(args...)
	cmd.Path, cmd.Args = binDir+"/probe", append([]string{"probe", "with-etc", m.root + "/etc", strconv.Itoa(uid)}, cmd.Args...)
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
	return m.outputOf(cmd)
}

func (m *managed) user(args ...string) output { return m.as(m.uid, m.env, args...) }

// sudo needs tests that run as root, since a namespace cannot make a second owner of files.
func (m *managed) sudo(args ...string) output {
	return m.as(0, []string{"HOME=" + m.root + "/root", "XDG_STATE_HOME=" + m.home + "/.local/state"}, args...)
}

func (m *managed) request(args ...string) string {
	m.Helper()
	out := m.user(args...)
	m.wantSaid(out, 126, "is unanswered")
	return regexp.MustCompile(`request (\w+) is unanswered`).FindStringSubmatch(out.stderr)[1]
}

func TestAdminLimitsScopes(t *testing.T) {
	m := newManaged(t, "version: 1\n", "default: ask\n")
	run := []string{"run", "--", "id"}
	m.wantSaid(m.user("approve", m.request(run...), "--scope", "workspace"), 0)
	m.wantSaid(m.user(run...), 0)

	// The earlier grant no longer counts.
	m.adminPolicy("approvals: {scopes: [once, session]}\n")
	id := m.request(run...)
	for _, scope := range []string{"workspace", "always"} {
		m.wantSaid(m.user("approve", id, "--scope", scope), 125, "use once or session")
	}
	m.wantSaid(m.user("approve", id, "--scope", "session"), 0)
	m.wantSaid(m.user(run...), 0)
}

func TestAdminReservesAnAsk(t *testing.T) {
	const reserved = "rules: [{run: 'touch *', decision: ask, approver: admin}]\n"
	const approver = `approvals: {command: [/bin/sh, -c, 'echo {\"decision\": \"approve\"}']}` + "\n"
	m := newManaged(t, "rules: [{run: 'touch *', decision: ask}]\n", "rules: [{run: 'touch *', decision: allow}]\n")
	run := []string{"run", "--", "touch", "a"}
	m.wantSaid(m.user("approve", m.request(run...), "--scope", "workspace"), 0)

	// No grant of the user's counts: not an earlier one, a new one, or their own approver's.
	m.adminPolicy(reserved)
	id := m.request(run...)
	m.wantSaid(m.user("approvals", id), 0, "only an administrator")
	m.wantSaid(m.user("approve", id), 125, "reserves request")
	m.policy("%s", approver)
	m.wantSaid(m.user(run...), 126, "reserves request")
	if _, err := os.Stat(m.workspace + "/a"); err == nil {
		t.Fatal("the command ran")
	}
	if os.Getuid() == 0 {
		m.wantSaid(m.sudo("approve", id), 0, "by root")
		m.wantSaid(m.user(run...), 0)
		m.request(run...)
	}

	m.adminPolicy(reserved + approver)
	m.wantSaid(m.user(run...), 0)
	m.wantSaid(m.user("log"), 0, "/bin/sh (approver command)")
}

func TestAdminLeavesTheUsersStoreUsable(t *testing.T) {
	m := newManaged(t, "version: 1\n", "default: ask\n")
	look := m.user
	if os.Getuid() == 0 {
		look = m.sudo
	}
	m.wantSaid(look("approvals"), 0, "no request waits")
	m.wantSaid(look("approve", "abc"), 125, "no request")
	id := m.request("run", "--", "id")
	if os.Getuid() == 0 {
		m.wantSaid(m.sudo("approve", id, "--scope", "always"), 125, "another user's")
	}
	m.wantSaid(m.user("approve", id, "--scope", "always"), 0)
	if os.Getuid() == 0 {
		m.wantSaid(m.sudo("revoke", id), 125, "another user's")
	}
	m.wantSaid(m.user("run", "--", "id"), 0)
}

func TestAdminCeiling(t *testing.T) {
	m := newManaged(t, "ceiling: {hosts: ['*.example.test'], write: [OUTSIDE]}\n", "version: 1\n")
	m.wantSaid(m.user("run", "--need-host", "other.test", "--", "id"), 126, "ceiling")
	m.wantSaid(m.user("run", "--need-write", m.root+"/etc", "--", "id"), 126, "ceiling")
	m.wantSaid(m.user("approvals"), 0, "no request waits")

	run := []string{"run", "--need-host", "registry.example.test", "--need-write", m.outside, "--", "touch", m.outside + "/a"}
	m.wantSaid(m.user("approve", m.request(run...)), 0)
	m.wantSaid(m.user(run...), 0)

	m.policy("sandbox: {hosts: [other.test]}\n")
	m.wantSaid(m.user("run", "--", "id"), 125, "beyond the administrator's ceiling")
}

func TestAdminDefaultIsAMatch(t *testing.T) {
	m := newManaged(t, "default: ask\nrules: [{run: 'id *', decision: allow}]\n", "default: allow\nrules: [{run: 'touch *', decision: allow}]\n")
	run := []string{"run", "--", "touch", "a"}
	m.wantSaid(m.user("run", "--", "id"), 0)
	id := m.request(run...)
	m.wantSaid(m.user("approve", id, "--scope", "always"), 125, "does not offer")
	m.wantSaid(m.user("approve", id, "--scope", "workspace"), 0)
	m.wantSaid(m.user(run...), 0)

	m.adminPolicy("default: deny\n")
	m.wantSaid(m.user(run...), 126, "/etc/remit/policy.yaml:1")
	m.wantSaid(m.user("check", "--json", "--", "touch", "a"), 0, `"deny"`)
}
