//go:build linux

package daemon

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestWebhooksAreSignedAndRetried(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		var mu sync.Mutex
		var verifier *standardwebhooks.Webhook
		heard, refused := map[string]string{}, map[string]bool{}
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			body, _ := io.ReadAll(r.Body)
			var notice api.Notice
			if err := json.Unmarshal(body, &notice); err != nil || r.URL.Path == "/all" && verifier.Verify(body, r.Header) != nil {
				f.Errorf("the receiver got %s with %v", body, r.Header)
			}
			if id := r.Header.Get("Webhook-Id"); notice.Type == api.NoticeFailed && !refused[id] {
				refused[id] = true
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			heard[r.URL.Path+" "+string(notice.Type)] += string(body)
		}))
		f.Cleanup(receiver.Close)
		d := f.startDaemon(database, "--public-url=https://remit.example.test/")
		mu.Lock()
		verifier = e2e.Must(standardwebhooks.NewWebhook(f.firstLine("webhook", "create", receiver.URL+"/all")))(f)
		mu.Unlock()
		f.Succeed("webhook", "create", receiver.URL+"/chat", "--format=chat", "--events=task.waiting_approval")
		f.WantSaid(f.Remit("webhook", "create", receiver.URL, "--events=task.born"), 125, "task.done")
		f.WantTexts("the list", f.Succeed("webhook", "list", "--json"), "/chat", "!whsec_")

		d.putAsker()
		d.putScript("broken", `printf "a\0b" >&2; false`) // No jsonb of PostgreSQL takes a NUL.
		f.wantRuns(d.await(d.submit("broken", "Fail"), api.Failed), "attempt failed")
		out := f.Remit("task", "create", "--agent=asker", "--unattended", "Tell <!channel> @all")
		f.WantSaid(out, 3, "needs a person")
		id, _, _ := strings.Cut(out.Stdout, "\n")
		f.Succeed("approve", d.awaitRequest(id))
		d.await(id, api.Done)
		f.Succeed("task", "follow", id, "--unattended")
		f.Eventually("four notices", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(heard) == 4
		})
		mu.Lock()
		defer mu.Unlock()
		f.WantTexts("the notice", heard["/all task.done"], `"url":"https://remit.example.test/#/tasks/`+id)
		f.WantTexts("the chat's line", heard["/chat "], `{"text":"remit: `, "waits for an approval", "!@all", `!\u003c`, "!timestamp")
	})
}

func TestBackupIsRestoredInTheOtherDatabase(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		d, held := f.startDaemon(database, "--workers=1"), f.Latch("held")
		d.putScript("shell", obey)
		p := d.startProject("shell", "echo new >file")
		d.await(p.Task, api.Done)
		running := d.submit("shell", shellTask(held.Wait()))
		held.AwaitReached()
		queued, backup := d.submit("shell", shellTask("true")), f.Root+"/backup.db"
		f.Succeed("backup", backup)
		f.WantSaid(f.Remit("backup", backup), 125, "exists")
		d.kill()
		held.Open()

		other, target := f.elsewhere(), "sqlite:"+f.Root+"/restored.db"
		if strings.HasPrefix(database, "sqlite:") {
			target = f.postgres()
		}
		f.Write(f.Root+"/empty", "")
		f.Write(f.Root+"/text", "no database, but longer than its header would be\n")
		f.Check(os.Chmod(backup, 0o400))
		for _, try := range [][2]string{{f.Root + "/empty", "holds nothing"}, {f.Root + "/text", "no backup"}, {backup, "restored"}, {backup, "already holds"}} {
			restore := exec.CommandContext(f.Context(), e2e.BinDir+"/remitd", "--database", target, "--restore", try[0])
			restore.Env = other.Env
			f.WantTexts("the restore", f.OutputOf(restore).Stderr, try[1])
		}
		d = other.startDaemon(target, e2e.ShortLease)
		d.await(queued, api.Done)
		f.wantRuns(d.await(running, api.Done), "attempt interrupted", "attempt completed")
		other.Succeed("project", "export", p.ID)
		f.Unconfined("git show " + p.OwnBranch + ":file | grep -q new")
	})
}

func TestPruneRemovesOnlyWhatIsAskedFor(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		d := f.startDaemon(database)
		d.putScript("shell", obey)
		kept, exported := d.startProject("shell", "echo new >file"), d.startProject("shell", "echo new >file")
		d.await(kept.Task, api.Done)
		d.await(exported.Task, api.Done)
		f.Succeed("project", "export", exported.ID)
		plain := d.submit("shell", shellTask("echo work >file"))
		d.await(plain, api.Done)
		f.Succeed("run", "--workspace", f.Outside, "-c", "echo cached >~/.cache/mark")
		f.Check(os.RemoveAll(f.Outside))
		glob := func(pattern string) []string { return e2e.Must(filepath.Glob(f.Home + pattern))(f) }
		f.Eventually("one clone", func() bool { return len(glob("/.local/state/remit-projects/[0-9a-z]*")) == 1 })

		f.WantSaid(f.Remit("prune", "--older-than=0s", "--dry-run"), 0, "would remove 2 tasks", "1 unused cache")
		f.WantSaid(f.Remit("prune"), 0, "removed 0 records, 0 transcripts and 1 unused cache", "removed 0 tasks")
		last := e2e.Must(d.client.Events(f.Context(), api.EventFilter{Task: plain, Limit: api.MaxPage}))(f).Events
		f.WantSaid(f.Remit("prune", "--older-than=0s"), 0, "3 transcripts", "removed 2 tasks", "kept 1 old task")
		for _, pattern := range []string{"/.cache/remit/homes/*/*/mark", "/.local/state/remit/records/*", "/.local/state/remit-tasks/*"} {
			if left := glob(pattern); len(left) > 0 {
				f.Errorf("these are left: %v", left)
			}
		}
		f.WantTexts("the tasks", f.Succeed("task", "list"), kept.Task, "!"+plain, "!"+exported.Task)
		next := e2e.Must(d.client.Events(f.Context(), api.EventFilter{Task: d.submit("shell", shellTask("true"))}))(f).Events
		if next[0].ID <= last[len(last)-1].ID {
			f.Errorf("the event ID %d is given again", next[0].ID)
		}

		d.stop()
		d = f.startDaemon(database, "--retention=1s")
		f.Eventually("the retention", func() bool { return len(d.tasks(api.TaskFilter{})) == 1 })
	})
}
