//go:build linux

package daemon

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

func TestAnOutageCostsNoAttempt(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		model := scripted.New(scripted.Script{"the task": {e2e.ShellCall("echo 1 >> log"), e2e.ShellCall("echo 2 >> log"), scripted.Say("done")}})
		var requests atomic.Int32
		f.ServeModel(e2e.Outage{Model: model, Status: http.StatusTooManyRequests, RetryAfter: "2", Lasts: func() bool { return requests.Add(1) == 2 }})
		d := f.startDaemon(database)
		d.putAgent("coder", "max_attempts: 1\n%s\n", f.InWorkspace())
		id := d.submit("coder", "the task")
		task := d.await(id, api.Done)
		f.wantRuns(task, "attempt postponed", "attempt completed")
		f.WantOnDisk(f.Workspace+"/log", "1\n2\n")
		if task.Attempts != 1 || task.BudgetUSD != 10 || !task.RetryAt.IsZero() {
			f.Errorf("the task is %+v", task.Task)
		}

		f.ServeModel(e2e.Outage{Status: http.StatusTooManyRequests, RetryAfter: "3600", Lasts: func() bool { return true }})
		d = d.restart()
		d.putScript("script", spendOnce)
		id = d.submit("script", "wait")
		f.Eventually("the task to say why it waits", func() bool { return strings.Contains(d.task(id).Reason, "usage limit") })
		d.putScript("plain", "true")
		d.await(d.submit("plain", "go"), api.Done)
		if task := d.task(id); task.State != api.Queued || task.Attempts != 0 || len(task.Runs) != 1 {
			f.Errorf("the task that waits is %+v", task)
		}
	})
}

func TestAnIncompleteTaskIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(scripted.Script{"the task": {scripted.Call("mcp__remit__give_up", `{"reason": "no key"}`), scripted.Say("done")}})
	d := f.startDaemon("sqlite:" + f.Root + "/remitd.db")
	d.putAgent("coder", "max_attempts: 3\n")
	task := d.await(d.submit("coder", "the task"), api.NeedsHuman)
	f.wantRuns(task, "attempt incomplete")
	f.WantIn(task.Reason, "no key")
}

// countingAgent speaks the Agent Client Protocol. It notes each request in its state, and answers with those notes.
const countingAgent = `mkdir -p $XDG_DATA_HOME; notes=$XDG_DATA_HOME/notes
while read -r line; do
	[[ $line =~ '"id":'([0-9]+).*'"method":"'([a-z/]+) ]]
	echo -n "${BASH_REMATCH[2]} " >> $notes
	if [ ${BASH_REMATCH[2]} = session/prompt ]; then
		spend; spend
		echo '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$(< $notes)'"}}}}'
	fi
	echo '{"id":'${BASH_REMATCH[1]}',"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true},"sessionId":"s","stopReason":"end_turn"}}'
done`

func TestAnACPAgentKeepsItsConversationThroughAnOutage(t *testing.T) {
	f := newFixture(t)
	var requests atomic.Int32
	f.ServeModel(e2e.Outage{Model: scripted.New(nil), Status: http.StatusTooManyRequests, RetryAfter: "1", Lasts: func() bool { return requests.Add(1) == 2 }})
	d := f.startDaemon("sqlite:" + f.Root + "/remitd.db")
	d.putAgent("coder", "runtime: acp\nmax_attempts: 1\ncommand: %q\n", "spend() { "+spendOnce+" >&2; }\n"+countingAgent)
	task := d.await(d.submit("coder", "the task"), api.Done)
	f.wantRuns(task, "attempt postponed", "attempt completed")
	f.WantIn(string(e2e.Must(d.client.Report(f.Context(), task.ID, 2))(f)), "session/new session/prompt initialize session/load session/prompt")
}
