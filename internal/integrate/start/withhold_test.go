package start

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// launchIn returns a launch with the user's settings in a new folder, and nothing else.
func launchIn(t *testing.T, files, env map[string]string, args ...string) *launch {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := &privateCopy{user: dir, dir: t.TempDir() + "/copy"}
	return &launch{agent: &agent{}, args: args, copies: []*privateCopy{c, c}, getenv: func(name string) string { return env[name] }}
}

func TestALoginInOpenCodesVariableIsWithheld(t *testing.T) {
	l := launchIn(t, nil, map[string]string{"OPENCODE_CONFIG_CONTENT": `{"provider": {"own": {"options":
		{"baseURL": "https://models.example.test", "headers": {"Authorization": "Bearer the-login"}}}}}`})
	if err := connectOpenCode(l); err != nil {
		t.Fatal(err)
	}
	if err := l.withholdHeaders(); err != nil {
		t.Fatal(err)
	}
	if env := strings.Join(l.setup.Env, "\n"); strings.Contains(env, "the-login") || !strings.Contains(env, withheld) {
		t.Errorf("the agent gets %s", env)
	}
	if got := l.services[0].Header.Get("Authorization"); got != "Bearer the-login" {
		t.Errorf("the gateway sends %q", got)
	}
}

func TestCodexFlagsChooseTheProvider(t *testing.T) {
	files := map[string]string{"work.config.toml": `model_provider = "own"`}
	for _, args := range []string{"-p work -mgpt", "--profile=work", "resume --last -pwork", "-m x -c model_provider=own", "--yolo --config=model_provider=own"} {
		user, err := readCodexSettings(launchIn(t, files, nil, strings.Fields(args)...))
		if got := user.text("model_provider"); got != "own" || err != nil {
			t.Errorf("%s gives %q, %v", args, got, err)
		}
	}
}

func TestAServersSecretsAreCopiedOnlyWithAHost(t *testing.T) {
	const settings = `{"env": {"GITHUB_TOKEN": "hush", "MAX_OUTPUT_TOKENS": "9"}, "headers": {"Authorization": "Bearer hush", "X-Api-Key": "hush"},
		"allow": ["Bash(PGPASSWORD='hush' psql:*)", "Your password:", "b"]}`
	c := launchIn(t, map[string]string{"settings.json": settings}, nil).copies[0]
	c.settings, c.workspace = []string{"settings.json"}, t.TempDir()
	for _, c.hasHosts = range []bool{false, true, false} {
		if err := c.refresh(); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(c.dir + "/settings.json")
		if got := string(data); strings.Contains(got, "hush") != c.hasHosts || !strings.Contains(got, `"9"`) || !json.Valid(data) {
			t.Errorf("with hosts %t the copy holds %s", c.hasHosts, got)
		}
	}
}
