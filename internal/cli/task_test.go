package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
)

func TestTaskSettingsHoldOnlyWhatWasGiven(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for args, want := range map[string]string{
		"--title=t":                     "",
		"--tools=":                      `{"tools":[]}`,
		"--tools=Read,Grep":             `{"tools":["Read","Grep"]}`,
		"--max-depth=0":                 `{"subagents":{"max_depth":0}}`,
		"--max-parallel=4":              `{"subagents":{"max_parallel":4}}`,
		"--permission-mode=default":     `{"permission_mode":"default"}`,
		"--timeout=90s --max-turns=2":   `{"max_turns":2,"timeout":"1m30s"}`,
		"--workspace=sub":               fmt.Sprintf(`{"workspace":%q}`, filepath.Join(dir, "sub")),
		`--output-schema={"const":"a"}`: `{"output_schema":{"const":"a"}}`,
	} {
		var f taskFlags
		cmd := &cobra.Command{}
		f.register(cmd)
		if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if got, err := f.settings(); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", args, got, err, want)
		}
	}
}

// runAgainst runs a task command against a dispatcher that has one task, and its events.
func runAgainst(t *testing.T, task api.TaskDetail, events []api.Event, args ...string) (string, error) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/tasks/t", func(w http.ResponseWriter, _ *http.Request) { _ = printJSON(w, task) })
	mux.HandleFunc("/v1/tasks/t/events", func(w http.ResponseWriter, _ *http.Request) { _ = printJSON(w, api.Events{Events: events}) })
	mux.HandleFunc("/v1/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, e := range events {
			data, _ := json.Marshal(e)
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	t.Setenv("REMIT_TOKEN", "secret")
	var out bytes.Buffer
	cmd := taskCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(append(args, "--url", server.URL))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestFollowPassesAnEarlierRest(t *testing.T) {
	for last, want := range map[api.State]error{api.Done: nil, api.NeedsHuman: exitStatus(exitNotDone)} {
		var events []api.Event
		for i, state := range []api.State{api.Running, api.Failed, api.Running, last} {
			events = append(events, api.Event{ID: int64(i + 1), Type: api.TaskEvent, TaskID: "t", Task: &api.Task{ID: "t", Root: "t", State: state}})
		}
		out, err := runAgainst(t, api.TaskDetail{Task: *events[3].Task}, events, "follow", "t", "--json")
		if lines := strings.Split(strings.TrimSpace(out), "\n"); !errors.Is(err, want) || len(lines) != 5 || !strings.HasPrefix(lines[4], `{"type":"summary"`) {
			t.Errorf("a task that ends %s gave %v and\n%s", last, err, out)
		}
	}
}

func TestShowEscapesOthersText(t *testing.T) {
	const text = "a\x1b[2J\nforged"
	out, err := runAgainst(t, api.TaskDetail{
		Task:     api.Task{ID: "t", Title: text, Reason: text, Workspace: text},
		Prompt:   text,
		Children: []api.Task{{Title: text}},
		Runs:     []api.Run{{Agent: text}},
		Work:     &api.Work{Result: text, Gaps: []string{text}, Outputs: []api.Output{{Name: text}}, Verification: agent.Verification{Reason: text}},
		Reviews:  []api.Review{{By: text, Verdict: api.Verdict{Notes: text}}},
		Findings: []api.Finding{{Summary: text}},
		Comments: []api.Comment{{Text: text}},
	}, nil, "show", "t")
	if err != nil || strings.Count(out, "forged") != 14 || strings.Contains(out, "\x1b") || strings.Contains(out, "\nforged") {
		t.Errorf("got %v and %q", err, out)
	}
}
