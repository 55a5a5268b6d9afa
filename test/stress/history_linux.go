package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

const (
	historyFiles = 40
	heldPath     = ".vscode/tasks.json"
)

// A history is two runs of a session in a workspace of their own. The second has a change held. That
// is approved, then both are undone and redone, and each of these steps is first killed at some moment.
type history struct {
	*lab
	name   string
	random *rand.Rand
	kills  *historyKills
	wrong  findings
}

// historyKills counts the steps that were killed, and those of them that had done only a part.
type historyKills struct{ all, halfWay atomic.Int64 }

func (h *history) run() findings {
	defer os.RemoveAll(h.path(h.name))
	for i := range historyFiles {
		for _, dir := range []string{"edited", "moved", "removed"} {
			h.write(fmt.Sprint(h.name, "/", dir, "/", i), fmt.Sprintln(dir, i))
		}
	}
	h.write(h.name+"/"+heldPath, earlier)
	began := h.tree()
	first := h.inSession("for f in edited/*; do echo later >> $f; done; mv moved renamed; rm -r removed; echo $job > $TMPDIR/name")
	second := h.inSession("cat $TMPDIR/name > name; mv renamed/1* edited; ln edited/2 linked; echo again > edited/3; echo later > " + heldPath)
	if first == nil || second == nil {
		return h.wrong
	}
	ended := h.tree()
	h.wrong.addIf(!strings.HasSuffix(ended[h.path(h.name+"/"+heldPath)], earlier), "%s changed without an approval", heldPath)
	// The reduced level holds nothing, and shares no /tmp.
	if h.level == record.Full {
		h.wrong.addIf(!strings.HasSuffix(ended[h.path(h.name+"/name")], h.name+"\n"), "the session's /tmp was not its own")
		if h.wrong.addIf(second.Outcome != record.Held, "the second run is %s", second.Outcome); second.Outcome != record.Held {
			return h.wrong
		}
		ended[h.path(h.name+"/"+heldPath)] = "-rw-r--r--later\n"
		h.killAndRepeat(ended, "approve", second.Approval.Request)
		request := start(h.command(h.name, "approvals", "--json", second.Approval.Request)).wait()
		var stored struct{ State string }
		err := json.Unmarshal([]byte(request.stdout), &stored)
		h.wrong.addIf(stored.State != "used", "the approved request is %q (%v)", stored.State, err)
	}
	h.killAndRepeat(began, "undo", "--since", first.ID)
	h.killAndRepeat(ended, "redo", first.ID)
	return h.wrong
}

func (h *history) tree() map[string]string { return contents(h.snapshot(h.name)) }

func (h *history) inSession(script string) *record.Record {
	copied := h.path("outside/" + h.name + ".json")
	defer os.Remove(copied)
	end := start(h.command(h.name, "run", "--session", h.name, "--record", copied, "-c", "job="+h.name+"; "+script)).wait()
	rec, err := readRecord(copied)
	h.wrong = append(h.wrong, end.flaws()...)
	h.wrong.addIf(err != nil, "a run left no record (%v): %q", err, end.stderr)
	return rec
}

// killAndRepeat kills a command about when it begins to change the workspace, and runs it again. That must leave want.
func (h *history) killAndRepeat(want map[string]string, args ...string) {
	before := h.tree()
	changing := notifyChange(h.path(h.name), h.path(h.name+"/edited"), h.path(h.name+"/.vscode"))
	defer changing.Close()
	p := start(h.command(h.name, args...))
	delay := time.Duration(h.random.Int64N(int64(4 * time.Millisecond)))
	go func() {
		if _, err := changing.Read(make([]byte, 4096)); err == nil {
			time.Sleep(delay)
			_ = p.cmd.Process.Kill() // It may have ended.
		}
	}()
	end := p.wait()
	if end.signalled {
		h.kills.all.Add(1)
		if now := h.tree(); !maps.Equal(now, before) && !maps.Equal(now, want) {
			h.kills.halfWay.Add(1)
		}
		end = start(h.command(h.name, args...)).wait()
	}
	h.wrong = append(h.wrong, end.flaws()...)
	// An approval that was killed late has been given.
	h.wrong.addIf(end.status != 0 && args[0] != "approve", "%s ended with status %d and %q", args[0], end.status, end.stderr)
	got := h.tree()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for path := range all {
		if got[path] != want[path] {
			h.wrong.addIf(true, "after %s, which said %q, %s holds %q, want %q", args[0], end.stderr, path, got[path], want[path])
			return
		}
	}
}

// notifyChange returns a file that can be read once an entry of one of the folders has changed.
func notifyChange(folders ...string) *os.File {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	check(err)
	for _, folder := range folders {
		_, _ = unix.InotifyAddWatch(fd, folder, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE) // A failed step may have taken one away.
	}
	return os.NewFile(uintptr(fd), "changes")
}
