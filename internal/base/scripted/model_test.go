package scripted

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestModel(t *testing.T) {
	var script Script
	if err := json.Unmarshal([]byte(`{"FIX": [{"status": 500}], "FIX-IT": [
		{"content": [{"tool": "Bash", "input": {"command": "ls"}}], "usage": {"output_tokens": 50}},
		{"content": [{"text": "done"}]}]}`), &script); err != nil {
		t.Fatal(err)
	}
	m := New(script)
	const opening = `"messages":[{"role":"user","content":"FIX-IT"}`
	const turn = `,{"role":"assistant","content":"a"},{"role":"user","content":[{"type":"tool_result","content":"no","is_error":true}]}`
	for _, c := range [][2]string{
		{`{"max_tokens":7,` + opening + `]}`, `"stop_reason":"tool_use","usage":{"input_tokens":100,"output_tokens":7}`},
		{`{"stream":true,` + opening + `]}`, `"partial_json":"{\"command\": \"ls\"}"`},
		{`{"messages":[{"role":"user","content":"FIX"}]}`, "scripted error 500"},
		{`{"messages":[]}`, "unscripted"},
		{`{"system":"s","tools":[{"name":"Bash"}],` + opening + turn + turn + `]}`, `"text":"done"`},
	} {
		w := httptest.NewRecorder()
		m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(c[0])))
		if !strings.Contains(w.Body.String(), c[1]) {
			t.Errorf("%s: %s", c[0], w.Body)
		}
	}
	r := m.Requests()[4]
	if r.Marker != "FIX-IT" || r.Turn != 2 || r.System != "s" || !slices.Equal(r.Tools, []string{"Bash"}) ||
		!slices.Equal(r.ToolResults, []ToolResult{{"no", true}, {"no", true}}) {
		t.Errorf("%+v", r)
	}
}
