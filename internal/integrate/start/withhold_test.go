package start

import (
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
