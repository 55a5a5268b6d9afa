//go:build linux

package e2e

import (
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

func TestAgentOnVertex(t *testing.T) {
	f := newFixture(t)
	file := f.workspace + "/google.json"
	usage := scripted.Usage{InputTokens: 1000, OutputTokens: 100}
	model := scripted.New(scripted.Script{"PARENT": {
		costing(scripted.Call("Bash", `{"command": "cat google.json; env"}`), usage),
		costing(scripted.Call("Read", `{"file_path": "`+file+`"}`), usage),
		costing(scripted.Say("done"), usage),
	}})
	google := must(scripted.NewVertex(model))(f)
	server := httptest.NewServer(google)
	f.Cleanup(server.Close)
	f.write(file, google.ServiceAccount(server.URL))
	f.env = append(f.env, "REMIT_CLAUDE="+f.claude(),
		"REMIT_VERTEX_CREDENTIALS="+file, "REMIT_VERTEX_REGION=us-east5", "REMIT_VERTEX_BASE_URL="+server.URL)

	report, _ := f.agent(agent.Completed, "--model", "claude-haiku-4-5@20251001", "PARENT")
	f.wantCost("by remit, it", report.CostUSD, 3*0.0015)
	want := slices.Repeat([]string{"us-east5/claude-haiku-4-5@20251001:streamRawPredict"}, 3)
	if got := google.Methods(); !slices.Equal(got, want) || google.Issued() != 1 {
		t.Fatalf("with %d tokens, it called %q", google.Issued(), got)
	}
	last := model.Requests()[2]
	f.wantTexts("the command's result", last.ToolResults[0].Text, "stopped: read "+file, "PATH=")
	if text := string(last.Body); !last.ToolResults[1].IsError || strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, scripted.VertexToken) {
		t.Errorf("the model was told %+v", last.ToolResults)
	}
}

func TestVertexCredentialsAreHiddenFromCommands(t *testing.T) {
	f := newFixture(t)
	file, link := f.outside+"/keys/google[1].json", f.outside+"/link"
	f.write(file, "the key")
	f.check(os.Symlink(file, link))
	f.policy("version: 1\nsandbox: {write: [%q]}\n", f.outside)
	f.justWorks("cat "+link, "the key")

	f.env = append(f.env, "REMIT_VERTEX_CREDENTIALS="+link)
	out := f.remit("run", "-c", "cd "+f.outside+"; cat link keys/*; mv keys moved; cat moved/*; echo other >link; rm link")
	if kept := string(must(os.ReadFile(link))(f)); out.stdout != "" || kept != "the key" {
		t.Errorf("the command printed %q, and the file holds %q", out.stdout, kept)
	}
	f.wantTexts("remit's account", out.stderr, "blocked read "+file, "credentials are hidden")
}
