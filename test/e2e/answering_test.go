//go:build linux

package e2e

import (
	"os"
	"testing"
)

func TestApprovalIsOfWhatCanBeRead(t *testing.T) {
	f := newFixture(t)
	f.policy("default: ask\n")
	for _, script := range []string{"sh job.sh", "./job.sh"} {
		f.write(f.workspace+"/job.sh", "#!/bin/sh\necho asked\n")
		f.check(os.Chmod(f.workspace+"/job.sh", 0o755))
		id := f.ask("run", "-c", script)
		f.write(f.workspace+"/job.sh", "#!/bin/sh\necho shown\n")
		f.wantSaid(f.remit("approvals", id), 0, "not what was asked about")
		f.wantSaid(f.remit("approve", id), 125, "job.sh changed since request")
		f.write(f.workspace+"/job.sh", "#!/bin/sh\necho asked\n")
		f.ask("run", "-c", script)
		f.approve(id)
	}
}

func TestListingsTellTheWholeAnswer(t *testing.T) {
	f := newFixture(t)
	run := []string{"run", "--session", "monday", "--need-write", f.outside, "--", "true"}
	id := f.ask(run...)
	f.ask(append([]string{"run", "--why", "later reason"}, run[1:]...)...)
	f.wantSaid(f.remit("refuse", id, "--note", "use make"), 0, "session monday", "access to "+f.outside)
	f.wantSaid(f.remit("approvals", id), 0, "later reason", "use make", "monday")
	f.approve(id)
	f.wantSaid(f.remit("refuse", id), 125, "remit revoke "+id)
	f.wantSaid(f.remit("revoke", id), 0, "revoked, was granted")
}

func TestTrustingTheStarterSaysWhyNothingChanges(t *testing.T) {
	f := newFixture(t)
	f.wantSaid(f.remit("policy", "init"), 0, "in force now")
	f.wantSaid(f.remit("policy", "trust"), 0, "in force already")
}
