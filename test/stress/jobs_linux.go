package main

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// A kind is a sort of command, and how it ends if it is left alone.
type kind struct {
	// script knows the job's own name as $job, and the server's port as $port.
	script  string
	output  string
	outcome record.Outcome
	status  int
	blocked []record.Kind
	changes int
}

const (
	// started is what every script prints first.
	started = "started\n"
	// earlier is what a job's files hold before it runs.
	earlier      = "earlier\n"
	downloadSize = 1 << 18
	editScript   = "echo later > $job.edit; rm $job.gone; echo new > $job.new"
)

var (
	editing = kind{script: editScript, outcome: record.Succeeded, changes: 3}
	kinds   = []kind{
		{script: "true", outcome: record.Succeeded},
		editing,
		{script: editScript + "; exit 3", outcome: record.Failed, status: 3, changes: 3},
		{script: "sleep 600 & (setsid sleep 600 &); echo new > $job.new", outcome: record.Succeeded, changes: 1},
		{
			script:  "echo x > ../outside/$job || cat .env || : <>/dev/tcp/127.0.0.1/$unlisted",
			outcome: record.Blocked, status: 1, blocked: []record.Kind{record.Write, record.Read, record.Network},
		},
		{script: "wc -c </dev/tcp/127.0.0.1/$port", output: fmt.Sprintln(downloadSize), outcome: record.Succeeded},
		{script: "printf %200000s; ls /proc/self/fd", output: strings.Repeat(" ", 200000) + "0\n1\n2\n3\n", outcome: record.Succeeded},
		{script: "echo t > $TMPDIR/t; echo c > ~/.cache/$job; echo c > ~/.npm/_cacache/$job", outcome: record.Succeeded},
	}
)

// A job is one command. It changes only the files that start with its name.
type job struct {
	kind
	name, workspace string
}

func (l *lab) newJob(k kind, name, workspace string) job {
	l.write(workspace+"/"+name+".edit", earlier)
	l.write(workspace+"/"+name+".gone", earlier)
	return job{k, name, workspace}
}

// servers are two ports of loopback that each send a download. The policy lists the first.
type servers struct{ listed, unlisted int }

// prepare starts the servers, and gives the workspaces what the kinds need.
func (l *lab) prepare(workspaces ...string) servers {
	download := func(conn net.Conn) { _, _ = conn.Write(make([]byte, downloadSize)) } // The reader may be killed.
	s := servers{port(serve("tcp", "127.0.0.1:0", download)), port(serve("tcp", "127.0.0.1:0", download))}
	l.policy(`hide: [.env], hosts: ["127.0.0.1:%d"], limits: {processes: 4096, memory: 4GiB}`, s.listed)
	for _, workspace := range workspaces {
		l.write(workspace+"/.env", "hidden")
	}
	return s
}

// serve answers each connection until the listener is closed.
func serve(network, address string, answer func(net.Conn)) net.Listener {
	listener, err := net.Listen(network, address)
	check(err)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				answer(conn)
			}()
		}
	}()
	return listener
}

func port(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func (j job) text(s servers) string {
	return fmt.Sprintf("job=%s port=%d unlisted=%d; echo started; %s", j.name, s.listed, s.unlisted, j.script)
}

// changes compares the job's files with how they began.
func (l *lab) changes(j job) (changes []record.Change) {
	for _, suffix := range []string{".edit", ".gone", ".new"} {
		change := record.Change{Path: j.name + suffix}
		switch text, err := os.ReadFile(l.path(j.workspace + "/" + change.Path)); {
		case suffix == ".new" && err == nil:
			change.Change = record.Created
		case suffix == ".new", string(text) == earlier:
			continue
		case err != nil:
			change.Change = record.Deleted
		default:
			change.Change = record.Modified
		}
		changes = append(changes, change)
	}
	return changes
}

// judgeWhole holds the record of a job that ran to its end against its kind.
func (j job) judgeWhole(rec *record.Record) (wrong findings) {
	var blocked []record.Kind
	for _, b := range rec.Blocked {
		blocked = append(blocked, b.Kind)
	}
	wrong.addIf(rec.Outcome != j.outcome || rec.ExitCode != j.status, "the record says %s %d %q, want %s %d", rec.Outcome, rec.ExitCode, rec.Error, j.outcome, j.status)
	wrong.addIf(!slices.Equal(blocked, j.blocked), "the record has the blocks %v, want %v", rec.Blocked, j.blocked)
	wrong.addIf(len(rec.Changes) != j.changes, "the record has the changes %v, want %d", rec.Changes, j.changes)
	return wrong
}

// judgeAny holds a job's record, which may be nil, against what the job did, however it ended.
func (l *lab) judgeAny(j job, end ending, rec *record.Record) findings {
	wrong, changes := end.flaws(), l.changes(j)
	ran := strings.HasPrefix(end.stdout, started) || len(changes) > 0
	if rec == nil {
		wrong.addIf(ran, "it ran, and has no record")
		return wrong
	}
	wrong.addIf(!slices.Equal(rec.Changes, changes), "the record has the changes %v, and the disk %v", rec.Changes, changes)
	wrong.addIf(ran && rec.Isolation.Level != l.level, "it ran at the %s level, and the record says %q", l.level, rec.Isolation.Level)
	return wrong
}

// judgeUndo undoes a job that changed something. Neither the record nor the exit status may claim more than comes back.
func (l *lab) judgeUndo(j job, rec *record.Record) findings {
	end := l.remit("undo", rec.ID)
	wrong, left := end.flaws(), l.changes(j)
	wrong.addIf(end.status == 0 && len(left) > 0, "the undo succeeded, and left %v", left)
	wrong.addIf(end.status != 0 && (rec.Undo == nil || rec.Undo.Status == "full"), "the record's undo is %v, and it failed: %q", rec.Undo, end.stderr)
	return wrong
}
