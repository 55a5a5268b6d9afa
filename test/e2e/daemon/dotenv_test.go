//go:build linux

package daemon

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestAViewerSeesNothingOfADotenvFile(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{sandbox: {read: [%s/app/.env]}, rules: [{run: git push, decision: deny}]}`, f.Workspace)
	f.Unconfined("git init -q; mkdir app; echo A=hush-hidden > .env; echo B=hush-allowed > app/.env; mkfifo go-on")
	model := f.ScriptModel(scripted.Script{"the task": {
		e2e.ShellCall("cat .env app/.env; echo shown; cat go-on"),
		e2e.ShellCall("echo hush-allowed | wc -c; printf 'C=hush-%s' made > app/.env.local; cat app/.env.local"),
		scripted.Call("Write", `{"file_path": ".env.test", "content": "D=hush-written"}`),
		scripted.Say("it is hush-allowed"),
	}})
	d := f.startDaemon("sqlite:" + f.Root + "/remitd.db")
	d.putAgent("coder", "runtime: api\nverify: cat app/.env\n%s\n", f.InWorkspace())
	viewer := d.as(api.Token{Secret: d.newToken("viewer", api.Viewer)})
	id := d.submit("coder", "the task")
	text := func(answer any, err error) string {
		f.Check(err)
		return string(e2e.Must(json.Marshal(answer))(f))
	}
	var live string
	_, asViewer := viewer.MCP()
	f.Eventually("the command's output", func() bool {
		response, err := asViewer.Get(d.url + "/v1/tasks/" + id + "/activity")
		f.Check(err)
		defer response.Body.Close()
		live = string(e2e.Must(io.ReadAll(response.Body))(f))
		return strings.Contains(live, `\nshown`)
	})
	f.WantIn(live, "B=***", "!hush")
	f.Unconfined("echo > go-on")
	d.await(id, api.Done)
	f.WantIn(e2e.NewestRequest(model).ToolResults[0].Text, "hush-allowed", "!hush-hidden")
	f.WantIn(text(viewer.Events(f.Context(), api.EventFilter{Task: id, Limit: api.MaxPage})), "matches only without further arguments", "C=***", "it is ***", "!hush-allowed", "!hush-made", "!hush-written")
	f.WantIn(text(viewer.Report(f.Context(), id, 1))+text(viewer.Task(f.Context(), id)), "B=***", "!hush-allowed")
	f.WantIn(text(viewer.Diff(f.Context(), id)), ".env.test", "app/.env.local", "!hush")
}
