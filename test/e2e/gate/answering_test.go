//go:build linux

package gate

import (
	"os"
	"testing"
)

func TestApprovalIsOfWhatCanBeRead(t *testing.T) {
	f := newFixture(t)
	f.Policy("default: ask\n")
	for _, script := range []string{"sh job.sh", "./job.sh"} {
		f.Write(f.Workspace+"/job.sh", "#!/bin/sh\necho asked\n")
		f.Check(os.Chmod(f.Workspace+"/job.sh", 0o755))
		id := f.ask("run", "-c", script)
		f.Write(f.Workspace+"/job.sh", "#!/bin/sh\necho shown\n")
		f.WantSaid(f.Remit("approvals", id), 0, "not what was asked about")
		f.WantSaid(f.Remit("approve", id), 125, "job.sh changed since request")
		f.Write(f.Workspace+"/job.sh", "#!/bin/sh\necho asked\n")
		f.ask("run", "-c", script)
		f.approve(id)
	}
}

func TestListingsTellTheWholeAnswer(t *testing.T) {
	f := newFixture(t)
	run := []string{"run", "--session", "monday", "--need-write", f.Outside, "--", "true"}
	id := f.ask(run...)
	f.ask(append([]string{"run", "--why", "later reason"}, run[1:]...)...)
	f.WantSaid(f.Remit("refuse", id, "--note", "use make"), 0, "session monday", "access to "+f.Outside)
	f.WantSaid(f.Remit("approvals", id), 0, "later reason", "use make", "monday")
	f.approve(id)
	f.WantSaid(f.Remit("refuse", id), 125, "remit revoke "+id)
	f.WantSaid(f.Remit("revoke", id), 0, "revoked, was granted")
}

func TestTrustingTheStarterSaysWhyNothingChanges(t *testing.T) {
	f := newFixture(t)
	f.WantSaid(f.Remit("policy", "init"), 0, "in force now")
	f.WantSaid(f.Remit("policy", "trust"), 0, "in force already")
}
