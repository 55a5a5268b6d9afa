package setup

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestClaudeTypes(t *testing.T) {
	for settings, want := range map[string]string{
		``: "",
		`{"model": "opus", "novelty": 1, "attribution": false, "enabledPlugins": {"a@b": true}, "enableWorkflows": null}`: "",
		"\ufeff" + `{"model": null}`:                                 "model is null and must be text",
		`{"enabledPlugins": {"a@b": "true"}}`:                        `enabledPlugins.a@b is "true"`,
		`{"hooks": {"PreToolUse": [{"hooks": [{"timeout": "5"}]}]}}`: "hooks.PreToolUse.0.hooks.0.timeout",
	} {
		if err := checkClaudeSettings([]byte(settings)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", settings, err, want)
		}
	}
}

func TestManagedClaude(t *testing.T) {
	for _, c := range []struct{ main, dropIn, want string }{
		{`{}`, `{}`, ""},
		{`{}`, `{"disableAllHooks": true}`, "disableAllHooks"},
		{`{"disableAllHooks": true}`, `{"disableAllHooks": false}`, ""},
		{`{"allowManagedHooksOnly": true}`, `{}`, "must go there"},
		{`{"allowManagedHooksOnly": true}`, `{"hooks": {"PreToolUse": [{"hooks": [{"command": "remit hook claude"}]}]}}`, ""},
	} {
		dir := t.TempDir()
		if err := errors.Join(os.Mkdir(dir+"/managed-settings.d", 0o700), os.WriteFile(dir+"/managed-settings.json", []byte(c.main), 0o600),
			os.WriteFile(dir+"/managed-settings.d/a.json", []byte(c.dropIn), 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := checkManagedClaude(dir); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
