package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// A diskFault hits one folder of a lab, which is then a small disk.
type diskFault struct {
	name, folder string
	// strike returns what mends it.
	strike func(dir string) (mend func())
	// cause is what a message about it must say.
	cause string
}

const noSpace = "no space left on device"

// faults lets each fault happen before a run and during one, and then closes the outputs.
func faults(t *trial) {
	diskFaults := []diskFault{
		{"read-only state", "state", readOnly, "read-only file system"},
		{"read-only cache", "cache", readOnly, "read-only file system"},
		{"full cache", "cache", fill(0, 0), noSpace},
		{"full workspace", "ws", fill(0, 0), noSpace},
		{"no blocks for --record", "outside", fill(0, 9), noSpace},
		{"no inodes for --record", "outside", fill(9, 0), noSpace},
	}
	// Each step lets one more of remit's writes succeed.
	for n := range t.room {
		diskFaults = append(diskFaults,
			diskFault{fmt.Sprintf("state with %d free blocks", n), "state", fill(n, 30), noSpace},
			diskFault{fmt.Sprintf("state with %d free inodes", n), "state", fill(30, n), noSpace})
	}
	refused := 0
	for _, m := range diskFaults {
		for _, when := range []string{"before", "during"} {
			wrong, ran := m.inject(t.newLab(), when == "during")
			if t.fail(m.name+", "+when+" the run", wrong...); !ran {
				refused++
			}
		}
	}
	t.figure("runs with a full or read-only disk", fmt.Sprintf("%d, of which %d were refused", 2*len(diskFaults), refused))
	t.fail("undo on a full disk", undoWhenFull(t.newLab())...)
	t.fail("workspace deleted before the run", deleteWorkspaceBefore(t.newLab())...)
	t.fail("workspace deleted during the run", deleteWorkspaceDuring(t.newLab())...)
	t.figure("commands with a closed or full output", closeOutputs(t))
	_, alive := reapOrphans(waitLimit)
	t.fail("leaked", alive...)
}

func mountSmallDisk(dir string) {
	check(unix.Mount("stress", dir, "tmpfs", 0, "size=256k,nr_inodes=64,mode=755"))
}

// fill leaves a disk only so many free blocks and inodes.
func fill(blocks, inodes int) func(string) func() {
	return func(dir string) func() {
		var disk unix.Statfs_t
		check(errors.Join(os.Mkdir(dir+"/filler", 0o755), unix.Statfs(dir, &disk)))
		check(os.WriteFile(dir+"/filler/blocks", make([]byte, (int(disk.Bfree)-blocks)*os.Getpagesize()), 0o644))
		for i := range int(disk.Ffree) - 1 - inodes {
			check(os.WriteFile(fmt.Sprint(dir, "/filler/", i), nil, 0o644))
		}
		return func() { check(os.RemoveAll(dir + "/filler")) }
	}
}

// readOnly covers the folder, as a disk with a file open for writing cannot be remounted. It binds root too.
func readOnly(dir string) func() {
	check(errors.Join(unix.Mount(dir, dir, "", unix.MS_BIND, ""), unix.Mount("", dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")))
	return func() { check(unix.Unmount(dir, unix.MNT_DETACH)) }
}

// pausing waits for the end of its input before it changes anything.
var pausing = kind{script: "read; echo c > ~/.npm/_cacache/$job; set -e; " + editScript}

func (m diskFault) inject(l *lab, during bool) (wrong findings, ran bool) {
	dir := l.path(m.folder)
	mountSmallDisk(dir)
	j := l.newJob(pausing, "job0", "ws")
	var mend func()
	if !during {
		mend = m.strike(dir)
	}
	p := start(l.command("ws", "run", "--record", l.copyOf(j), "-c", j.text(servers{})))
	if ran = p.awaitOutput(); during {
		mend = m.strike(dir)
	}
	end := p.wait()
	meanwhile := l.remit("log", "--all")
	mend()

	rec, wrong := l.onlyRecord()
	wrong = slices.Concat(wrong, l.judgeAny(j, end, rec), meanwhile.flaws())
	switch {
	case end.status == record.ExitError:
		if lines := end.messages(); rec != nil && len(rec.Blocked) > 0 && len(lines) > 0 {
			end.stderr = lines[len(lines)-1] // The usual summary of blocks comes first.
		}
		wrong = append(wrong, end.says(m.cause)...)
	case !ran:
		wrong.addIf(true, "it did not run, and ended with status %d", end.status)
	case end.status != 0:
		wrong.addIf(!strings.Contains(strings.ToLower(end.stderr), m.cause), "it failed, and said only %q", end.stderr)
	default:
		_, err := os.Stat(l.copyOf(j))
		wrong.addIf(err != nil || len(l.changes(j)) != editing.changes, "it succeeded without doing all its work (%v)", err)
	}
	if rec != nil {
		wrong.addIf(rec.Outcome == record.Interrupted, "nothing was killed, and the record says %s", rec.Outcome)
	}
	if rec != nil && len(rec.Changes) > 0 {
		wrong = append(wrong, l.judgeUndo(j, rec)...)
	}
	again := start(l.command("ws", "run", "--", "true")).wait()
	wrong.addIf(again.status != 0, "once it is mended, remit still says %q", again.stderr)
	return append(wrong, l.strayFiles()...), ran
}

// onlyRecord returns nil for an empty log.
func (l *lab) onlyRecord() (*record.Record, findings) {
	records, wrong := l.records()
	if wrong.addIf(len(records) > 1, "one run has %d records", len(records)); len(records) == 0 {
		return nil, wrong
	}
	return records[0], wrong
}

// says checks that remit failed with one line, which names the cause.
func (e ending) says(cause string) findings {
	wrong, lines := e.flaws(), e.messages()
	wrong.addIf(e.status != record.ExitError || len(lines) != 1 || !strings.Contains(lines[0], cause), "want status 125 and one line with %q, got %d and %q", cause, e.status, lines)
	return wrong
}

// edited runs a job that changes files.
func (l *lab) edited(k kind) (job, *record.Record) {
	j := l.newJob(k, "job0", "ws")
	end := start(l.command("ws", "run", "-c", j.text(servers{}))).wait()
	rec, wrong := l.onlyRecord()
	if rec == nil {
		check(fmt.Errorf("a plain run left no record: %q, %q", end.stderr, wrong))
	}
	return j, rec
}

func undoWhenFull(l *lab) findings {
	mountSmallDisk(l.path("ws"))
	j, rec := l.edited(kind{script: "rm $job.edit $job.gone"}) // Its undo frees no space.
	mend := fill(0, 9)(l.path("ws"))
	end := l.remit("undo", rec.ID)
	mend()
	wrong := append(end.flaws(), l.strayFiles()...)
	wrong.addIf(end.status != record.ExitError || !strings.Contains(end.stderr, noSpace), "it ended with status %d and %q", end.status, end.stderr)
	return append(wrong, l.judgeUndo(j, rec)...)
}

func deleteWorkspaceBefore(l *lab) findings {
	_, rec := l.edited(editing)
	// The shell is left in a folder that no longer exists.
	cmd := l.command("ws")
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `rm -r ../ws && exec "$0" run -- echo ran`, cmd.Path}
	inside, named, undo := start(cmd).wait(), l.remit("run", "--workspace", l.path("ws"), "--", "echo", "ran"), l.remit("undo", rec.ID)
	wrong := slices.Concat(inside.says("current directory"), named.says("no such file"), undo.flaws(), l.remit("diff", rec.ID).flaws())
	wrong.addIf(inside.stdout+named.stdout != "", "the command ran")
	wrong.addIf(undo.status != record.ExitError, "the undo of an earlier run ended with status %d", undo.status)
	return wrong
}

func deleteWorkspaceDuring(l *lab) findings {
	j := l.newJob(kind{script: "sleep 600"}, "job0", "ws")
	p := start(l.command("ws", "run", "-c", j.text(servers{})))
	p.awaitOutput()
	check(os.RemoveAll(l.path("ws")))
	end := p.wait()
	rec, wrong := l.onlyRecord()
	wrong.addIf(rec == nil || rec.Outcome != record.Error, "the record is %+v", rec)
	return slices.Concat(wrong, end.says("deleted during the run"), l.strayFiles())
}

// closeOutputs returns the number of commands that it tried. Like any filter, one whose reader has gone ends quietly by SIGPIPE.
func closeOutputs(t *trial) (tried int) {
	const brokenPipe = 128 + int(syscall.SIGPIPE)
	reader, closed, err := os.Pipe()
	check(errors.Join(err, reader.Close()))
	defer closed.Close()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	check(err)
	defer full.Close()
	l := t.newLab()
	l.edited(editing)
	try := func(stdout, stderr *os.File, args ...string) ending {
		cmd := l.command("ws", args...)
		if cmd.Stdout = stdout; stderr != nil {
			cmd.Stderr = stderr
		}
		tried++
		return start(cmd).wait()
	}
	for _, line := range []string{"log", "log --json", "show last", "show --json last", "diff last", "diff --stat last", "check true", "undo --dry-run last"} {
		args := strings.Fields(line)
		t.fail(line+" into a full file", try(full, nil, args...).says(noSpace)...)
		for _, end := range []ending{try(closed, nil, args...), try(closed, closed, args...)} {
			if end.status != brokenPipe || end.stderr != "" {
				t.fail(line+" into a closed pipe", fmt.Sprintf("%+v", end))
			}
		}
	}
	// remit's own summary must not cost a command its exit status.
	for script, status := range map[string]int{"yes": brokenPipe, "yes >&2": brokenPipe, "touch ../outside/x 2>/dev/null; exit 7": 7} {
		end := try(closed, closed, "run", "-c", script)
		records, wrong := l.records()
		wrong.addIf(end.status != status || end.signalled, "want status %d, got %+v", status, end)
		wrong.addIf(!slices.ContainsFunc(records, func(r *record.Record) bool { return r.Action.Script == script && r.ExitCode == status }), "it has no record with that status")
		t.fail(script+" into a closed pipe", wrong...)
	}
	return tried
}
