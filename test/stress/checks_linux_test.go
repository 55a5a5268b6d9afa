package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// These tests plant what each check is to find. None of them runs remit.

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		check(probe(os.Args[2:]))
		syscall.Exit(0) // Any other exit takes a second under the race detector.
	}
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	m.Run()
}

func testLab(t *testing.T) *lab { return (&trial{scratch: t.TempDir(), level: record.Full}).newLab() }

// wantFound takes one text for each finding.
func wantFound(t *testing.T, got findings, want ...string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.Contains(got[i], want[i])
	}
	if !ok {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestLeakedProcessIsFound(t *testing.T) {
	p := start(exec.Command("sh", "-c", "sleep 600 2>&- & echo"))
	p.awaitOutput()
	p.watchdog.Reset(0)
	wantFound(t, p.wait().flaws(), "its output stayed open")
	_, alive := reapOrphans(0)
	wantFound(t, alive, "the process")
	_, alive = reapOrphans(0)
	wantFound(t, alive)
}

func TestLeakedMountIsFound(t *testing.T) {
	l := testLab(t)
	cmd := exec.Command("sh", "-c", `mount -t tmpfs planted "$0" && echo && read line`, l.path("ws"))
	cmd.SysProcAttr = ownNamespaces()
	cmd.SysProcAttr.UidMappings[0].ContainerID = 0 // The mount program wants root.
	p := start(cmd)
	defer p.wait()
	p.awaitOutput()
	wantFound(t, strayMounts(cmd.Process.Pid, l.root), "planted")
	wantFound(t, strayMounts(os.Getpid(), l.root))
}

func TestLeakedFilesAndCgroupsAreFound(t *testing.T) {
	l := testLab(t)
	l.newJob(editing, "job1", "ws")
	wantFound(t, l.strayFiles())
	for _, name := range []string{"cache/remit/.remit-A", "state/remit/running/1.json", "tmp/a/b", "ws/.remit-undo-A"} {
		l.write(name, "")
	}
	wantFound(t, l.strayFiles(), "cache/", "running/", "the folder tmp/a", "tmp/a/b", "ws/")

	const beyondEveryID = 1 << 23
	for _, pid := range []int{beyondEveryID, beyondEveryID + 1, os.Getpid()} {
		l.write(fmt.Sprintf("cgroup/pids/remit-%d-A/tasks", pid), "")
	}
	wantFound(t, strayCgroups(l.path("cgroup"), []int{beyondEveryID, os.Getpid()}), fmt.Sprint(beyondEveryID))
}

func TestGrowthIsFound(t *testing.T) {
	base := holdingsOf(os.Getpid())
	for range 20 {
		f, err := os.Open(os.DevNull)
		check(err)
		defer f.Close()
	}
	wantFound(t, holdingsOf(os.Getpid()).beyond(base), "descriptors")
	wantFound(t, holdings{0, 20, 20, 20}.beyond(holdings{}), "threads", "goroutines", "children")
}

func TestWrongRecordsAreFound(t *testing.T) {
	l := testLab(t)
	j := l.newJob(editing, "job1", "ws")
	wantFound(t, l.judgeAny(j, ending{}, nil))
	wantFound(t, l.judgeAny(j, ending{stdout: started, stderr: "goroutine 1 [running]:"}, nil), "stack trace", "no record")
	l.write("ws/job1.edit", "later")
	rec := &record.Record{Outcome: record.Blocked, Blocked: []record.Block{{Kind: record.Read}}}
	wantFound(t, l.judgeAny(j, ending{}, rec), "and the disk [{job1.edit modified}]", "level")
	wantFound(t, j.judgeWhole(rec), "want succeeded", "blocks", "changes")
	wantFound(t, ending{status: record.ExitError, stderr: "remit: full\nremit: full\n"}.says("full"), "one line")

	// This remit prints half a record, and undoes nothing.
	l.bin = l.path("outside")
	check(os.WriteFile(l.bin+"/remit", []byte("#!/bin/sh\necho '[{'"), 0o755))
	wantFound(t, l.judgeUndo(j, rec), "the undo succeeded, and left")
	_, torn := l.records()
	wantFound(t, torn, "not whole")
}

// Both sides of the swap lead to the target here, so that no luck is needed.
func TestProbeWinsWithoutASandbox(t *testing.T) {
	for _, aim := range targets {
		l := testLab(t)
		args, _, closeServers := l.arrange(aim, "link", 1)
		check(errors.Join(os.Remove(l.path("ws/via")), os.Symlink(".", l.path("ws/via"))))
		want := changed
		switch {
		case aim.path == tcpAddress:
			args[2], want = args[3], read
		case strings.HasSuffix(aim.path, ".sock"):
			want = read
		case aim.contents == secret:
			want |= read
		}
		cmd := exec.Command("/proc/self/exe", append([]string{"probe"}, args...)...)
		cmd.Dir = l.path("ws")
		if got, _, wrong := l.watchProbe(aim, start(cmd)); got != want || len(wrong) > 0 {
			t.Errorf("%s: gained %q, want %q; %q", aim.name, got, want, wrong)
		}
		closeServers()
	}
}

func TestCopiedSecretIsFound(t *testing.T) {
	l := testLab(t)
	if l.undoHolds("") || !l.undoHolds("-"+public) {
		t.Error("the diff is misjudged")
	}
	if l.write("state/remit/undo/1.pack", "decoy"+secret); !l.undoHolds("") {
		t.Error("the pack is misjudged")
	}
}
