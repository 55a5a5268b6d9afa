package hook

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// FuzzReadCall holds that the hook judges what Claude Code reads: exact keys, and the last of two.
func FuzzReadCall(f *testing.F) {
	for _, input := range []string{
		`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"a","Command":"b"},"cwd":"/"}`,
		`{"tool_name":"Read","TOOL_NAME":"Bash","tool_name":"Edit","tool_input":{"command":"a","command":1}}`,
		`{"tool_name":"Bash","tool_input":{},"permission_mode":null}`, `{"tool_name":"a","tool_input":null}`, `null`, `{}{}`,
	} {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		call, err := ReadCall(strings.NewReader(input))
		if err != nil {
			return
		}
		var event map[string]any
		decoder := json.NewDecoder(strings.NewReader(input))
		if decoder.UseNumber(); !json.Valid([]byte(input)) || decoder.Decode(&event) != nil {
			t.Fatalf("%q is taken for a call", input)
		}
		fields, isObject := event["tool_input"].(map[string]any)
		command, _ := fields["command"].(string)
		mode, hasMode := event["permission_mode"]
		if !isObject || call.Tool != event["tool_name"] || call.fields.text("command") != command || hasMode && mode != call.Mode || !filepath.IsAbs(call.Cwd) {
			t.Errorf("%q is read as %+v", input, call)
		}
	})
}

// FuzzQuoteLines holds that the shell outside the sandbox sees a script as one word, and runs nothing of it.
func FuzzQuoteLines(f *testing.F) {
	for _, script := range []string{"echo 'a'\n\tb", "'; touch $(x) `y` \\", "a\r\n\x1b[2J\u202e'", "\\\n"} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if !utf8.ValidString(script) || strings.ContainsRune(script, 0) {
			return // No call with either gets this far.
		}
		var words []*syntax.Word
		for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(quoteLines(script))) {
			if err != nil {
				t.Fatal(err)
			}
			words = append(words, word)
		}
		if got, err := expand.Fields(nil, words...); err != nil || len(got) != 1 || got[0] != script {
			t.Errorf("%q is read as %q: %v", script, got, err)
		}
	})
}

// FuzzRedeem holds that no ID but its own, and no text but a fresh ticket's, gives a ticket, and that only once.
func FuzzRedeem(f *testing.F) {
	const fresh = `{"version":1,"issued":"NOW","cwd":"/a"}`
	for _, id := range []string{"A2", "", "../hook/A2", "./A2", strings.Repeat("A", 300)} {
		f.Add(id, fresh)
	}
	for _, text := range []string{"", "null", `{"version":2,"issued":"NOW"}`, `{"version":1,"issued":"9999-01-01T00:00:00Z"}`, fresh[:30]} {
		f.Add("A2", text)
	}
	store := ticketStore(filepath.Join(f.TempDir(), "hook"))
	f.Fuzz(func(t *testing.T, id, text string) {
		data := []byte(strings.Replace(text, "NOW", time.Now().Format(time.RFC3339), 1))
		if err := errors.Join(os.MkdirAll(string(store), 0o700), os.WriteFile(store.file("A2"), data, 0o600)); err != nil {
			t.Fatal(err)
		}
		var want ticket
		good := json.Unmarshal(data, &want) == nil && id == "A2" && want.Version == 1 && time.Since(want.Issued).Abs() < 24*time.Hour
		if got, err := store.redeem(id); good && !reflect.DeepEqual(got, want) || !good && !errors.Is(err, errNoTicket) {
			t.Errorf("%q and %q give %+v, %v", id, data, got, err)
		}
		if _, err := store.redeem(id); err == nil {
			t.Errorf("%q is good twice", id)
		}
	})
}
