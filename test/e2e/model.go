//go:build linux

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
)

// ModelKey stands for the user's real credential, which no sandbox may see.
const ModelKey = "dummy-key-of-the-user"

// ScriptModel points the fixture at the real CLI and a model that plays script.
func (f *Fixture) ScriptModel(script scripted.Script) *scripted.Model {
	model := scripted.New(script)
	f.ServeModel(model)
	return model
}

func (f *Fixture) ServeModel(model http.Handler) {
	server := httptest.NewServer(model)
	f.Cleanup(server.Close)
	f.Env = append(f.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY="+ModelKey, "REMIT_CLAUDE="+f.Claude())
}

// Agent runs remit agent to its end, and wants the given outcome in its report.
func (f *Fixture) Agent(want agent.Outcome, args ...string) (*agent.Report, Output) {
	f.Helper()
	out := f.Remit(append([]string{"agent", "--report", f.Root + "/report.json"}, args...)...)
	report := f.Report()
	if report.Outcome != want {
		f.Fatalf("the outcome is %q, want %s\n%s", report.Outcome, want, out.Stderr)
	}
	return report, out
}

// Report reads and removes the report. It is empty if there is none.
func (f *Fixture) Report() *agent.Report {
	report := new(agent.Report)
	if data, err := os.ReadFile(f.Root + "/report.json"); err == nil {
		f.Check(json.Unmarshal(data, report))
		f.Check(os.Remove(f.Root + "/report.json"))
	}
	return report
}

// An Outage answers in the model's place while it lasts.
type Outage struct {
	Model http.Handler
	// Status and RetryAfter are the answer to each request for which Lasts is true.
	Status     int
	RetryAfter string
	Lasts      func() bool
}

func (o Outage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !o.Lasts() {
		o.Model.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", o.RetryAfter)
	w.Header().Set("X-Should-Retry", "false") // The CLI's own retries would only slow the test.
	http.Error(w, "not now", o.Status)
}
