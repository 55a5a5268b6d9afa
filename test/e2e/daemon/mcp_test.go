//go:build linux

package daemon

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestMCPPassesOnTheDispatchersTools(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("greeter", "echo hello", f.InWorkspace())
	c := f.StartMCP(nil)
	var task api.Task
	c.Call(e2e.MCPCall("create_task", `{"agent": "greeter", "prompt": "greet"}`), &task)
	if got := d.task(task.ID); got.Agent != "greeter" {
		t.Errorf("the task is %+v", got)
	}
	c.WantRefusal(e2e.MCPCall("get_task", `{"id": "missing"}`), "missing")

	f.Env = append(f.Env, "REMIT_URL="+d.url, "REMIT_TOKEN=wrong")
	refused := f.StartMCP(nil)
	refused.WantRun(`{"command": "true"}`, record.Succeeded)
	f.Check(refused.Session.Close())
	if len(refused.Tools) != 3 || !strings.Contains(refused.Stderr.String(), "the dispatcher's tools are not offered") {
		t.Errorf("got %d tools and %q", len(refused.Tools), refused.Stderr.String())
	}
	d.stop()
	c.WantRefusal(e2e.MCPCall("list_tasks", `{}`), "start")
}
