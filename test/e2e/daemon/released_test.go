//go:build linux

package daemon

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// releasedRoot is where the archive was made. What remit stores holds paths and their digests, so it opens only there.
const releasedRoot = "/var/tmp/remit-release-1"

// stateFunction prints all that undo must put back.
const stateFunction = `state() {
	find . -name .git -prune -o -printf '%p %M %l\n' -type f -exec sha256sum {} \; | sort; git rev-parse HEAD; git --no-optional-locks status --short
}; `

// claimReleasedRoot makes that folder, once any other run of these tests is done with it.
func claimReleasedRoot(t *testing.T) {
	f := &e2e.Fixture{T: t}
	lock := e2e.Must(os.OpenFile(releasedRoot+".lock", os.O_RDONLY|os.O_CREATE, 0o644))(t)
	f.Check(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	t.Cleanup(func() {
		defer lock.Close()
		f.Check(safefile.RemoveAll(releasedRoot))
	})
	f.Check(safefile.RemoveAll(releasedRoot))
	f.Check(os.Mkdir(releasedRoot, 0o700))
}

func releasedUser(t *testing.T, name string) *fixture {
	root := filepath.Join(releasedRoot, name)
	return &fixture{&e2e.Fixture{T: t, Root: root, Home: root + "/home", Workspace: root + "/ws", Env: []string{
		"HOME=" + root + "/home", "PATH=" + root + "/bin:/usr/bin:/bin", "LANG=C.UTF-8", "REMIT_NO_PROMPT=1", "REMIT_SESSION=old",
	}}}
}

// TestWhatTheReleaseStoredOpens goes on from where testdata/local.sh and daemon.sh left the first release.
func TestWhatTheReleaseStoredOpens(t *testing.T) {
	f := newFixture(t)
	claimReleasedRoot(t)
	archive := e2e.Must(filepath.Abs("testdata/release-1.tar.gz"))(t)
	// The times of remit's own files say when they expire.
	f.Unconfined("cd " + releasedRoot + "; tar -xpzf " + archive + "; find */home/.local/state -exec touch -h {} +")
	f.Unconfined("cd " + releasedRoot + "; for user in *; do ln -sfn " + e2e.BinDir + " $user/bin; done")

	t.Run("local", func(t *testing.T) {
		f := releasedUser(t, "local")
		f.wantSameAnswers()
		f.undoReleasedRuns()
		f.useReleasedGrants()
		f.undoReleasedSetup()
		f.runReleasedAgent()
	})
	t.Run("sqlite", func(t *testing.T) { releasedUser(t, "sqlite").useReleasedDatabase("") })
	t.Run("postgres", func(t *testing.T) {
		f := releasedUser(t, "postgres")
		database := f.postgres()
		conn := e2e.Must(pgx.Connect(t.Context(), database))(t)
		e2e.Must(conn.Exec(t.Context(), f.noted("dump.sql")))(t)
		f.Check(conn.Close(t.Context()))
		f.useReleasedDatabase(database)
	})
}

// noted returns what the scripts left in a file of that name.
func (f *fixture) noted(name string) string {
	return strings.TrimSpace(string(e2e.Must(os.ReadFile(filepath.Join(f.Root, name)))(f)))
}

// wantSameAnswers repeats the commands whose JSON was kept, and wants all of that again.
func (f *fixture) wantSameAnswers() {
	for _, file := range e2e.Must(os.ReadDir(f.Root + "/answers"))(f) {
		command, printed, _ := strings.Cut(f.noted("answers/"+file.Name()), "\n")
		var old any
		f.Check(json.Unmarshal([]byte(printed), &old))
		f.wantKept(command+": ", old, e2e.PrintedJSON[any](f.Fixture, strings.Fields(command)...))
	}
}

// wantKept accepts further fields, and further entries at the end of a list.
func (f *fixture) wantKept(path string, old, now any) {
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range old {
			f.wantKept(path+"."+name, value, fields[name])
		}
	case []any:
		list, _ := now.([]any)
		if len(list) < len(old) {
			f.Errorf("%s was %v and is %v", path, old, now)
			return
		}
		for i, value := range old {
			f.wantKept(fmt.Sprintf("%s[%d]", path, i), value, list[i])
		}
	default:
		if !reflect.DeepEqual(old, now) {
			f.Errorf("%s was %v and is %v", path, old, now)
		}
	}
}

func (f *fixture) undoReleasedRuns() {
	f.WantLast("interrupted 137", "write "+f.Root+"/outside/y", "created again/a", "created again/sub/b", "modified edited", "modified mode",
		"deleted new", "created ready", "deleted renamed/a", "deleted renamed/sub/b")
	killed, finished := f.Last().ID, f.noted("finished")
	for _, step := range [][3]string{
		{"undo", killed, "between"}, {"undo", finished, "before"}, {"undo", f.noted("undone"), "before"},
		{"redo", finished, "between"}, {"redo", killed, "after"},
	} {
		f.Succeed(step[0], step[1])
		if got, want := f.Unconfined(stateFunction+"state"), f.noted(step[2]); got != want {
			f.Fatalf("after %s %s the workspace has\n%s\nwant\n%s", step[0], step[1], got, want)
		}
		if step[2] == "between" {
			f.WantIn(f.Succeed("diff", finished), strings.Split(f.noted("patch"), "\n")...)
		}
	}
}

func (f *fixture) useReleasedGrants() {
	f.Succeed("approve", f.noted("pending"))
	for _, scope := range []string{"once", "session", "workspace", "always", "pending"} {
		f.WantSaid(f.Remit("run", "-c", "echo ran "+scope), 0, "ran "+scope)
	}
	f.WantSaid(f.Remit("run", "-c", "echo ran once"), 126, "unanswered")
	f.WantSaid(f.Remit("run", "-c", "echo ran refused"), 126, "not today")
	f.WantIn(f.Unconfined("TRUSTED=still remit run -- printenv TRUSTED"), "still")
	f.Succeed("policy", "test", "--policy", f.Root+"/starter.yaml")
}

func (f *fixture) undoReleasedSetup() {
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		f.Succeed("setup", name, "--undo")
	}
	for _, file := range []string{".claude/settings.json", ".gemini/settings.json", ".config/opencode/opencode.json"} {
		f.WantOnDisk(filepath.Join(f.Home, file), `{"model": "mine"}`+"\n")
	}
	f.WantOnDisk(f.Home+"/.codex/config.toml", `model = "mine"`+"\n")
}

func (f *fixture) runReleasedAgent() {
	f.Agent(agent.Completed, "--agent", f.Root+"/agent.yaml", "go on")
	f.WantOnDisk(f.Workspace+"/by-agent", "turn\nturn\n")
}

func (f *fixture) useReleasedDatabase(database string) {
	d := f.startDaemon(database, e2e.ShortLease)
	f.wantSameAnswers()
	f.WantIn(f.Succeed("task", "output", f.noted("done"), "result.txt"), "made")
	e2e.Must(d.as(api.Token{Secret: f.noted("token")}).Task(f.Context(), f.noted("done")))(f)

	d.await(f.noted("killed"), api.Done)
	f.WantIn(f.Succeed("task", "diff", f.noted("killed")), "begun")
	d.await(f.noted("queued"), api.Done)
	f.Succeed("task", "approve", f.noted("rejected"))
	d.await(f.noted("rejected"), api.Done)
	d.await(f.firstLine("schedule", "run", f.noted("schedule")), api.Done)

	project := f.noted("project")
	f.WantIn(f.Succeed("project", "diff", project), "+turn")
	f.Succeed("project", "follow-up", "--follow", project, "go on")
	f.Succeed("project", "export", project)
	f.WantIn(f.Unconfined("git show remit/"+project+":by-agent"), "turn\nturn")
}
