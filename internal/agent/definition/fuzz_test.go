package definition

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func wantOneLine(t *testing.T, err error, place string) {
	t.Helper()
	if !strings.HasPrefix(err.Error(), place) || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Fatalf("not one line with a place: %q", err)
	}
}

// FuzzParse checks that an agent is stored as it was read, and that neither a
// subagent nor a task's settings get more than it has.
func FuzzParse(f *testing.F) {
	f.Add(limited, `{"tools": ["mcp__remit__get_task"], "maxBudgetUsd": 1, "workspace": "a", "subagents": {"max_depth": 0}}`)
	f.Add(`{"tools": [], "output_schema": {"$ref": "#", "allOf": [null]}}`, `{"permission_mode": "plan"}`)
	f.Add("subagents: {types: {a: &a {max_turns: 1}, b: {<<: *a}}}", `{"disallowed_tools": ["Task"], "output_schema": {}}`)
	f.Add("{role: conductor, delegates: [a], repos: [/a], instructions: hi, timeout: 1m}", `{"timeout": "1s"}`)
	f.Add("{mcp_servers: {a: {command: x, args: [1], env: {A: b}}}, tools: [mcp__a], files: [{src: /a, dest: b}], outputs: [c]}", `{"tools": "mcp__a__x"}`)
	f.Fuzz(func(t *testing.T, text, settings string) {
		a, err := ParseDispatched([]byte(text), "qa")
		if err != nil {
			wantOneLine(t, err, "agent qa")
			return
		}
		data, err := json.Marshal(a)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParseDispatched(data, a.Name); err != nil || !reflect.DeepEqual(got, a) {
			t.Fatalf("%s: %v\ngot  %+v\nwant %+v", data, err, got, a)
		}
		for name := range a.Types() {
			if child, err := a.Child(name); err == nil {
				checkNarrower(t, child, a)
			}
		}
		if task, err := a.Narrow([]byte(settings)); err == nil {
			checkNarrower(t, task, a)
		} else if strings.Contains(err.Error(), "\n") {
			t.Fatalf("not one line: %q", err)
		}
	})
}

// FuzzSchema checks that a schema which is accepted can judge any output.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type": "object", "properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"maximum": 3, "multipleOf": 2}}}`, `{"n": 4}`)
	f.Add(`{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"pattern": "a"}], "uniqueItems": true}`, `["a", {}]`)
	f.Add(`{"$ref": "#"}`, `1`)
	f.Add(`{"$ref": "#/not"}`, `1`)
	f.Fuzz(func(t *testing.T, schema, output string) {
		if _, _, err := compileSchema([]byte(schema)); err != nil {
			wantOneLine(t, err, "")
		} else if err := (Agent{OutputSchema: []byte(schema)}).CheckOutput([]byte(output)); err != nil {
			wantOneLine(t, err, "the ")
		} else if !json.Valid([]byte(output)) {
			t.Fatal("what is not JSON fits")
		}
	})
}
