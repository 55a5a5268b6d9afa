//go:build linux

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

// modelKey stands for the user's real credential, which no sandbox may see.
const modelKey = "dummy-key-of-the-user"

// scriptModel points the fixture at the real CLI and a model that plays script.
func (f *fixture) scriptModel(script scripted.Script) *scripted.Model {
	model := scripted.New(script)
	f.serveModel(model)
	return model
}

func (f *fixture) serveModel(model http.Handler) {
	server := httptest.NewServer(model)
	f.Cleanup(server.Close)
	f.env = append(f.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY="+modelKey, "REMIT_CLAUDE="+f.claude())
}

// agent runs remit agent to its end, and wants the given outcome in its report.
func (f *fixture) agent(want agent.Outcome, args ...string) (*agent.Report, output) {
	f.Helper()
	out := f.remit(append([]string{"agent", "--report", f.root + "/report.json"}, args...)...)
	report := f.report()
	if report.Outcome != want {
		f.Fatalf("the outcome is %q, want %s\n%s", report.Outcome, want, out.stderr)
	}
	return report, out
}

// report reads and removes the report. It is empty if there is none.
func (f *fixture) report() *agent.Report {
	report := new(agent.Report)
	if data, err := os.ReadFile(f.root + "/report.json"); err == nil {
		f.check(json.Unmarshal(data, report))
		f.check(os.Remove(f.root + "/report.json"))
	}
	return report
}
