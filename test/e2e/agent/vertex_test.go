//go:build linux

package agent

import (
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
	"github.com/remit/remit/test/vertextest"
)

func TestAgentOnVertex(t *testing.T) {
	f := newFixture(t)
	file := f.Workspace + "/google.json"
	usage := scripted.Usage{InputTokens: 1000, OutputTokens: 100}
	model := scripted.New(scripted.Script{"PARENT": {
		e2e.Costing(scripted.Call("Bash", `{"command": "cat google.json; env"}`), usage),
		e2e.Costing(scripted.Call("Read", `{"file_path": "`+file+`"}`), usage),
		e2e.Costing(scripted.Say("done"), usage),
	}})
	google := e2e.Must(vertextest.NewVertex(model))(f)
	server := httptest.NewServer(google)
	f.Cleanup(server.Close)
	f.Write(file, google.ServiceAccount(server.URL))
	f.Env = append(f.Env, "REMIT_CLAUDE="+f.Claude(),
		"REMIT_VERTEX_CREDENTIALS="+file, "REMIT_VERTEX_REGION=us-east5", "REMIT_VERTEX_BASE_URL="+server.URL)

	report, _ := f.Agent(agent.Incomplete, "--model", "claude-haiku-4-5@20251001", "PARENT")
	f.WantCost("by remit, it", report.CostUSD, 3*0.0015)
	want := slices.Repeat([]string{"us-east5/claude-haiku-4-5@20251001:streamRawPredict"}, 3)
	if got := google.Methods(); !slices.Equal(got, want) || google.Issued() != 1 {
		t.Fatalf("with %d tokens, it called %q", google.Issued(), got)
	}
	last := model.Requests()[2]
	f.WantTexts("the betas", last.Header.Get("Anthropic-Beta"), "web-search-", "!context-management")
	f.WantTexts("the command's result", last.ToolResults[0].Text, "stopped: read "+file, "PATH=")
	if text := string(last.Body); !last.ToolResults[1].IsError || strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, vertextest.VertexToken) {
		t.Errorf("the model was told %+v", last.ToolResults)
	}
}

func TestAgentOnBedrock(t *testing.T) {
	f := newFixture(t)
	model := scripted.New(scripted.Script{"the task": {e2e.ShellCall("env"), scripted.Say("done")}})
	server := httptest.NewServer(model)
	f.Cleanup(server.Close)
	f.Env = append(f.Env, "REMIT_CLAUDE="+f.Claude(), "REMIT_BEDROCK_REGION=us-east-1", "REMIT_BEDROCK_BASE_URL="+server.URL,
		"REMIT_BEDROCK_API_KEY=the-bedrock-key", "ANTHROPIC_CUSTOM_HEADERS=x-team: the-team-header")
	report, _ := f.Agent(agent.Completed, "--model", "claude-haiku-4-5", "the task")
	f.WantCost("it", report.CostUSD, 2*150e-6)
	last := e2e.NewestRequest(model)
	f.WantIn(last.Model+" "+last.Header.Get("X-Api-Key")+" "+last.Header.Get("X-Team"), "anthropic.claude-haiku-4-5 the-bedrock-key the-team-header")
	f.WantIn(last.ToolResults[0].Text, "PATH=", "!the-bedrock-key", "!the-team-header")
}

func TestVertexCredentialsAreHiddenFromCommands(t *testing.T) {
	f := newFixture(t)
	file, link := f.Outside+"/keys/google[1].json", f.Outside+"/link"
	f.Write(file, "the key")
	f.Check(os.Symlink(file, link))
	f.Policy("version: 1\nsandbox: {write: [%q]}\n", f.Outside)
	f.JustWorks("cat "+link, "the key")

	f.Env = append(f.Env, "REMIT_VERTEX_CREDENTIALS="+link)
	out := f.Remit("run", "-c", "cd "+f.Outside+"; cat link keys/*; mv keys moved; cat moved/*; echo other >link; rm link")
	if kept := string(e2e.Must(os.ReadFile(link))(f)); out.Stdout != "" || kept != "the key" {
		t.Errorf("the command printed %q, and the file holds %q", out.Stdout, kept)
	}
	f.WantTexts("remit's account", out.Stderr, "blocked read "+file, "credentials are hidden")
}
