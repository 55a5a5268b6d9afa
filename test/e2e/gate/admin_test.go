//go:build linux

package gate

import (
	"os"
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestAdminLimitsScopes(t *testing.T) {
	m := e2e.NewManaged(t, "version: 1\n", "default: ask\n")
	run := []string{"run", "--", "id"}
	m.WantSaid(m.User("approve", m.Request(run...), "--scope", "workspace"), 0)
	m.WantSaid(m.User(run...), 0)

	// The earlier grant no longer counts.
	m.AdminPolicy("approvals: {scopes: [once, session]}\n")
	id := m.Request(run...)
	for _, scope := range []string{"workspace", "always"} {
		m.WantSaid(m.User("approve", id, "--scope", scope), 125, "use once or session")
	}
	m.WantSaid(m.User("approve", id, "--scope", "session"), 0)
	m.WantSaid(m.User(run...), 0)
}

func TestAdminReservesAnAsk(t *testing.T) {
	const reserved = "rules: [{run: 'touch *', decision: ask, approver: admin}]\n"
	const approver = `approvals: {command: [/bin/sh, -c, 'echo {\"decision\": \"approve\"}']}` + "\n"
	m := e2e.NewManaged(t, "rules: [{run: 'touch *', decision: ask}]\n", "rules: [{run: 'touch *', decision: allow}]\n")
	run := []string{"run", "--", "touch", "a"}
	m.WantSaid(m.User("approve", m.Request(run...), "--scope", "workspace"), 0)

	// No grant of the user's counts: not an earlier one, a new one, or their own approver's.
	m.AdminPolicy(reserved)
	id := m.Request(run...)
	m.WantSaid(m.User("approvals", id), 0, "only an administrator")
	m.WantSaid(m.User("approve", id), 125, "reserves request")
	m.Policy("%s", approver)
	m.WantSaid(m.User(run...), 126, "reserves request")
	if _, err := os.Stat(m.Workspace + "/a"); err == nil {
		t.Fatal("the command ran")
	}
	if os.Getuid() == 0 {
		m.WantSaid(m.Sudo("approve", id), 0, "by root")
		m.WantSaid(m.User(run...), 0)
		m.Request(run...)
	}

	m.AdminPolicy(reserved + approver)
	m.WantSaid(m.User(run...), 0)
	m.WantSaid(m.User("log"), 0, "/bin/sh (approver command)")
}

func TestAdminReservesAHeldChange(t *testing.T) {
	m := e2e.NewManaged(t, "approvals: {approver: admin}\n", "rules: []\n")
	m.WantSaid(m.User("approve", m.Request("run", "-c", "echo run >.envrc")), 125, "reserves request")
	if _, err := os.Stat(m.Workspace + "/.envrc"); err == nil {
		t.Fatal("the change was made")
	}
}

func TestAdminLeavesTheUsersStoreUsable(t *testing.T) {
	m := e2e.NewManaged(t, "version: 1\n", "default: ask\n")
	look := m.User
	if os.Getuid() == 0 {
		look = m.Sudo
	}
	m.WantSaid(look("approvals"), 0, "no request waits")
	m.WantSaid(look("approve", "abc"), 125, "no request")
	id := m.Request("run", "--", "id")
	if os.Getuid() == 0 {
		m.WantSaid(m.Sudo("approve", id, "--scope", "always"), 125, "another user's")
	}
	m.WantSaid(m.User("approve", id, "--scope", "always"), 0)
	if os.Getuid() == 0 {
		m.WantSaid(m.Sudo("revoke", id), 125, "another user's")
	}
	m.WantSaid(m.User("run", "--", "id"), 0)
}

func TestAdminCeiling(t *testing.T) {
	m := e2e.NewManaged(t, "ceiling: {hosts: ['*.example.test'], write: [OUTSIDE]}\n", "version: 1\n")
	m.WantSaid(m.User("run", "--need-host", "other.test", "--", "id"), 126, "ceiling")
	m.WantSaid(m.User("run", "--need-write", m.Root+"/etc", "--", "id"), 126, "ceiling")
	m.WantSaid(m.User("approvals"), 0, "no request waits")

	run := []string{"run", "--need-host", "registry.example.test", "--need-write", m.Outside, "--", "touch", m.Outside + "/a"}
	m.WantSaid(m.User("approve", m.Request(run...)), 0)
	m.WantSaid(m.User(run...), 0)

	m.Policy("sandbox: {hosts: [other.test]}\n")
	m.WantSaid(m.User("run", "--", "id"), 125, "beyond the administrator's ceiling")
}

func TestAdminDefaultIsAMatch(t *testing.T) {
	m := e2e.NewManaged(t, "default: ask\nrules: [{run: 'id *', decision: allow}]\n", "default: allow\nrules: [{run: 'touch *', decision: allow}]\n")
	run := []string{"run", "--", "touch", "a"}
	m.WantSaid(m.User("run", "--", "id"), 0)
	id := m.Request(run...)
	m.WantSaid(m.User("approve", id, "--scope", "always"), 125, "does not offer")
	m.WantSaid(m.User("approve", id, "--scope", "workspace"), 0)
	m.WantSaid(m.User(run...), 0)

	m.AdminPolicy("default: deny\n")
	m.WantSaid(m.User(run...), 126, "/etc/remit/policy.yaml:1")
	m.WantSaid(m.User("check", "--json", "--", "touch", "a"), 0, `"deny"`)
}

func TestAccessGrantsStayWithinTheAdministratorsPolicy(t *testing.T) {
	m := e2e.NewManaged(t, "ceiling: {hosts: ['*.example.test'], write: [OUTSIDE]}\n", "version: 1\n")
	run := []string{"run", "--", "touch", m.Outside + "/a"}
	m.WantSaid(m.User("allow", "--host", "other.test"), 125, "beyond the administrator's ceiling")
	m.WantSaid(m.User("allow", "--write", m.Outside), 0)
	m.WantSaid(m.User(run...), 0)

	m.AdminPolicy("ceiling: {write: []}\n")
	m.WantSaid(m.User(run...), 1, "blocked write", "next: do the work without")
	m.AdminPolicy("approvals: {approver: admin}\n")
	m.WantSaid(m.User(run...), 1, "blocked write")
	m.WantSaid(m.User("allow", "--write", m.Outside), 125, "for an administrator")
	if os.Getuid() == 0 {
		m.WantSaid(m.Sudo("allow", "--write", m.Outside, "--scope", "workspace"), 0)
		m.WantSaid(m.User(run...), 0)
	}
}
