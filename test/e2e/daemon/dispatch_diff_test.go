//go:build linux

package daemon

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/taskdiff"
	"github.com/remit/remit/test/e2e"
)

// A sharedFolder has tasks and a person edit the same files. No two lines in them are alike.
type sharedFolder struct {
	*daemon
	random *rand.Rand
	lines  int
	// own holds, for each task, 1 for each "path line" that it added, -1 for each that it removed, and 0 for both.
	own     map[string]map[string]int
	waiting []string
}

// edits returns a script of random edits, and notes them in own.
func (s *sharedFolder) edits(own map[string]int) string {
	var script strings.Builder
	for _, i := range s.random.Perm(4)[:2] {
		path := fmt.Sprint("file", i)
		data, _ := os.ReadFile(s.Workspace + "/" + path) // It may have been deleted.
		lines := strings.Fields(string(data))
		switch kind := s.random.IntN(8); {
		case len(lines) == 0 || kind < 4:
			s.lines++
			fmt.Fprintf(&script, "echo line%d >>%s\n", s.lines, path)
			own[fmt.Sprintf("%s line%d", path, s.lines)]++
		case kind < 6:
			line := lines[s.random.IntN(len(lines))]
			fmt.Fprintf(&script, "sed -i /^%s$/d %s\n", line, path)
			own[path+" "+line]--
		case kind == 6:
			fmt.Fprintf(&script, "touch %s\n", path)
		default:
			fmt.Fprintf(&script, "rm %s\n", path)
			for _, line := range lines {
				own[path+" "+line]--
			}
		}
	}
	return script.String()
}

// attempt has a new task, or one that waits, run script.
func (s *sharedFolder) attempt(script func(own map[string]int) string) (id string) {
	own := map[string]int{}
	if len(s.waiting) > 0 && s.random.IntN(3) > 0 {
		id = s.waiting[s.random.IntN(len(s.waiting))]
		own = s.own[id]
	}
	s.Write(s.Outside+"/script", script(own))
	if id != "" {
		s.Check(s.judge(id, api.Reject, ""))
		return id
	}
	id = s.submit("author", "Edit the files")
	s.own[id], s.waiting = own, append(s.waiting, id)
	return id
}

// kill ends the daemon in the middle of an attempt, which then goes on or is cancelled.
func (s *sharedFolder) kill(held e2e.Latch, cancel bool) {
	const snapshot = "grep . file* | cksum"
	before := s.Unconfined(snapshot)
	id := s.attempt(func(own map[string]int) string {
		if cancel {
			own = map[string]int{}
		}
		return s.edits(own) + held.Wait()
	})
	held.AwaitReached()
	under := e2e.ProcessesUnder(s.cmd.Process.Pid)
	s.daemon.kill()
	s.AwaitGone(under)
	if !cancel {
		s.Write(s.Outside+"/script", s.edits(s.own[id]))
		s.daemon = s.restart()
		s.await(id, api.NeedsHuman)
		return
	}
	desk := s.startDaemon(s.database, e2e.ShortLease, "--workers=0")
	s.Check(desk.setState(id, api.Cancelled))
	s.Eventually("the changes to be put back", func() bool { return strings.Contains(desk.task(id).Reason, "interrupted attempt") })
	if after := s.Unconfined(snapshot); after != before {
		s.Fatalf("the folder is not as it was: %s", desk.task(id).Reason)
	}
	desk.stop()
	s.daemon, s.waiting = s.restart(), slices.DeleteFunc(s.waiting, func(other string) bool { return other == id })
}

func (s *sharedFolder) wantOwnDiffs() {
	for id, own := range s.own {
		diff, got := e2e.Must(s.client.Diff(s.Context(), id))(s), map[string]int{}
		for _, file := range diff.Files {
			for line := range strings.Lines(file.Patch) {
				if name, is := strings.CutPrefix(strings.TrimSpace(line[1:]), "line"); is && line[0] != ' ' {
					got[file.Path+" line"+name] += map[byte]int{'+': 1, '-': -1}[line[0]]
				}
			}
			if file.Path == "verified" || file.Patch == "" {
				s.Errorf("task %s lists %+v", id, file)
			}
		}
		for line, n := range own {
			if n == 0 {
				got[line] += 0 // It may have come and gone unseen.
			}
		}
		if !maps.Equal(got, own) {
			s.Fatalf("task %s made the changes %v, and its diff is\n%s", id, own, taskdiff.Text(diff.Files))
		}
	}
}

func TestEachDiffHoldsExactlyItsOwnChanges(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		seed := e2e.Must(strconv.ParseUint(cmp.Or(os.Getenv("REMIT_SEED"), "1"), 10, 64))(f)
		if strings.HasPrefix(database, "sqlite:") {
			seed += 1000 // Each database gets a case of its own.
		}
		s := &sharedFolder{daemon: f.startDaemon(database, e2e.ShortLease), random: rand.New(rand.NewPCG(seed, 0)), own: map[string]map[string]int{}}
		f.Unconfined("git init -q\n" + s.edits(map[string]int{}) + "git add .; git commit -qm first")
		s.putScript("critic", verdictScript(api.Reject, "again"), "role: reviewer")
		s.putScript("author", "sh -e "+f.Outside+"/script", f.InWorkspace(), "reviewer: critic", "verify: echo yes >>verified")
		for i, step := range s.random.Perm(12) {
			switch {
			case step < 2:
				s.kill(f.Latch(fmt.Sprint("held", i)), step == 0)
			case step < 5:
				f.Unconfined(s.edits(map[string]int{}))
			default:
				s.await(s.attempt(s.edits), api.NeedsHuman)
			}
			s.wantOwnDiffs()
		}
	})
}

func TestOthersAreNamedAndTheVerificationStands(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("critic", verdictScript(api.Reject, "no"), "role: reviewer")
	d.putScript("author", "echo first | tee a b c", f.InWorkspace(), "reviewer: critic", "verify: test -e a")
	d.putScript("other", "echo second >>a", f.InWorkspace())
	id := d.submit("author", "work")
	d.await(id, api.NeedsHuman)
	other := d.submit("other", "work")
	d.await(other, api.Done)
	f.Succeed("run", "-c", "echo third >>b")
	f.Unconfined("touch c")
	f.WantTexts("the task", f.Succeed("task", "show", id), "the task "+other, "echo third", "!outside remit")
	f.Write(f.Workspace+"/c", "fourth\n")
	f.WantTexts("the task", f.Succeed("task", "show", id), "outside remit changed c")

	f.wantProblem(d.judge(id, api.Approve, ""), http.StatusConflict, "approve again")
	f.Check(d.judge(id, api.Approve, ""))
	if task := d.await(id, api.Done); task.Work.Verification.Status != agent.Passed || len(task.Work.Others) != 3 || !strings.Contains(task.Reason, other) {
		t.Errorf("the task ended with %q and %+v", task.Reason, task.Work)
	}
	f.WantTexts("the diff", f.Succeed("task", "diff", id), "+first", "!second", "!third", "!fourth")
}

func TestReviewerSeesTheRealChangeFirst(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`git init -q; echo 'coverage/' >.gitignore; mkdir test; echo 'assert total' >test/z.js; echo old >lock; git add .; git commit -qm first`)
	d := f.startDaemon("")
	d.putScript("critic", "cat >&2; "+verdictScript(api.Approve, ""), "role: reviewer")
	d.putScript("author", `mkdir coverage added; for i in $(seq 30); do seq 30000 >coverage/$i; done; seq 60000 >added/a; echo >test/z.js`,
		f.InWorkspace(), "reviewer: critic", "verify: echo new >lock")
	id := d.submit("author", "work")
	d.await(id, api.Done)
	var prompt strings.Builder
	for _, e := range e2e.Must(d.client.Events(f.Context(), api.EventFilter{Task: id, Limit: api.MaxPage}))(f).Events {
		if e.Step != nil && e.Step.Kind == "stderr" {
			prompt.WriteString(e.Step.Text)
		}
	}
	work, checks, _ := strings.Cut(prompt.String(), "The setup and the verification")
	f.WantTexts("the agent's work", work, "modified test/z.js +1 -1\ncreated added/a", "-assert total", "coverage/, which git ignores: 30 created", "1 patches are left out", "!+new")
	f.WantTexts("what the check wrote", checks, "modified lock", "+new")
}
