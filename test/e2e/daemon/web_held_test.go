//go:build linux

package daemon

import (
	"fmt"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestPageShowsAHeldChange(t *testing.T) {
	f := newFixture(t)
	d := f.startDaemon("")
	d.putScript("shell", "bash", "max_attempts: 1", "workspace: "+f.Workspace)
	b := d.openPage()
	b.signIn(d.newToken("maria", api.Operator))

	id := d.submit("shell", "echo '<b>approved</b>' >.envrc")
	b.see(".request", "+++ b/.envrc", "+<b>approved</b>")
	f.WantTexts("the workspace before the answer", f.Unconfined("ls -A"), "!.envrc")
	b.click("Approve once")
	d.await(id, api.Done)
	f.WantTexts("the task's diff", fmt.Sprint(e2e.Must(d.client.Diff(f.Context(), id))(f)), "+<b>approved</b>")

	id = d.submit("shell", "echo refused >.envrc")
	b.see(".request", "+refused")
	b.click("Refuse")
	d.await(id, api.Failed)
	f.WantTexts("the file", f.Unconfined("cat .envrc"), "approved", "!refused")
	b.visit("tasks/" + id)
	b.see(".timeline .effects", "held", ".envrc")
}
