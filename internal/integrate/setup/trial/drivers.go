package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// A driver is what a trial needs to know of one agent.
type driver struct {
	// settings holds globs for the files to copy, and settingsAt is where the copy goes. Neither has credentials.
	settings   []string
	settingsAt string
	// start runs the agent on the prompt, and returns what it printed.
	start func(context.Context, *session) (string, error)
	// tool runs a command through remit. Each of shells would run one around it.
	tool   string
	shells []string
	// whyShell and whyNoTool name the likely causes.
	whyShell, whyNoTool string
	startsServersLate   bool
	// explain, if set, finds the cause of a failure in the agent's output, or returns "".
	explain func(output string) string
	// installedAt holds patterns for the program in the home, where it may be off PATH.
	installedAt []string
}

func drivers() map[string]driver {
	const serverOff = "see that its server remit is enabled, and that no rule of yours denies the tool"
	return map[string]driver{
		"claude": {
			settings: []string{"settings.json"}, settingsAt: "claude", start: startClaude,
			tool: "Bash", whyNoTool: "a permission rule of yours denies it", explain: explainClaude,
			installedAt: []string{".vscode*/extensions/anthropic.claude-code-*/resources/native-binary/claude", ".claude/local/claude"},
		},
		"codex": {
			settings: []string{"*.toml", "*.md", "*.txt", "agents/*"}, settingsAt: "codex", start: startCodex,
			tool: "mcp__remit.run", whyNoTool: serverOff,
			shells: []string{"exec_command", "shell", "shell_command", "local_shell"}, whyShell: "a profile or a managed setting turns features.shell_tool back on",
		},
		"opencode": {
			settings: []string{"*.json", "*.jsonc", "*.md", "*.txt", "agent*/*", "mode*/*", "prompt*/*"}, settingsAt: "config/opencode", start: startOpenCode,
			tool: "remit_run", whyNoTool: serverOff, startsServersLate: true, installedAt: []string{".opencode/bin/opencode"},
			shells: []string{"bash", "shell"}, whyShell: "an agent's own permissions, or a rule after remit's, allow it",
		},
		"gemini": {
			settings: []string{"settings.json", "policies/*"}, settingsAt: ".gemini", start: startGemini,
			tool: "mcp_remit_run", whyNoTool: serverOff,
			shells: []string{"run_shell_command"}, whyShell: "a policy that outranks remit.toml allows it",
		},
	}
}

func startClaude(ctx context.Context, s *session) (string, error) {
	s.env = append(s.env, "CLAUDE_CONFIG_DIR="+s.settingsDir(), "CLAUDE_CODE_TMPDIR="+s.path("tmp"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0")
	// These outrank the user's own choice of provider. The hook says yes where a person would be asked.
	settings := fmt.Sprintf(`{"apiKeyHelper": "", "env": {"ANTHROPIC_BASE_URL": %q, "ANTHROPIC_API_KEY": %q, "ANTHROPIC_AUTH_TOKEN": "", "NO_PROXY": "*", "no_proxy": "*",
		"CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": ""},
		"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": %q}]}]}}`,
		s.url, dummyKey, `echo '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}'`)
	input := fmt.Sprintf(`{"type": "control_request", "request_id": "settings", "request": {"subtype": "get_settings"}}
{"type": "user", "message": {"role": "user", "content": %q}}
`, prompt)
	return s.run(ctx, input, "--settings", settings, "--strict-mcp-config", "--permission-mode=default",
		"-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")
}

// explainClaude reads the answer to get_settings.
func explainClaude(output string) string {
	for line := range strings.Lines(output) {
		var message struct {
			Response struct {
				Response struct {
					Effective struct{ DisableAllHooks, AllowManagedHooksOnly bool }
					Errors    []struct{ File, Path, Message string }
				}
			}
		}
		_ = json.Unmarshal([]byte(line), &message) // Any other line leaves it empty.
		settings := message.Response.Response
		switch {
		case len(settings.Errors) > 0:
			e := settings.Errors[0]
			return fmt.Sprintf("Claude Code ignores %s, as it finds fault with %q there: %s", e.File, e.Path, e.Message)
		case settings.Effective.DisableAllHooks:
			return "disableAllHooks is set"
		case settings.Effective.AllowManagedHooksOnly:
			return "the administrator's settings have allowManagedHooksOnly, so the hook must go there"
		}
	}
	return ""
}

func startCodex(ctx context.Context, s *session) (string, error) {
	s.env = append(s.env, "CODEX_HOME="+s.settingsDir(), "TRIAL_KEY="+dummyKey)
	provider := fmt.Sprintf(`model_providers.trial={name="trial", base_url="%s/v1", env_key="TRIAL_KEY"}`, s.url)
	// A model that Codex does not know gets its tools one by one, not inside a JavaScript tool.
	return s.run(ctx, "", "exec", "--skip-git-repo-check", "--model=trial", "-c", "model_provider=trial", "-c", provider, prompt)
}

func startOpenCode(ctx context.Context, s *session) (string, error) {
	provider := fmt.Sprintf(`{"enabled_providers": ["anthropic"], "disabled_providers": [], "share": "disabled", "snapshot": false,
		"provider": {"anthropic": {"models": {"trial": {}}, "options": {"baseURL": "%s/v1", "apiKey": %q}}}}`, s.url, dummyKey)
	s.env = append(s.env, "OPENCODE_CONFIG_CONTENT="+provider, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_PURE=1")
	help, err := s.run(ctx, "", "run", "--help")
	if err != nil {
		return help, err
	}
	args := []string{"run", "--model=anthropic/trial", "--title=trial"}
	// One says yes where a person would be asked. Without the other, version 2 starts a service that stays.
	for _, flag := range []string{"--auto", "--standalone"} {
		if slices.Contains(strings.Fields(help), flag) {
			args = append(args, flag)
		}
	}
	return s.run(ctx, "", append(args, prompt)...)
}

func startGemini(ctx context.Context, s *session) (string, error) {
	path := filepath.Join(s.settingsDir(), "settings.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	file, err := configfile.Parse(path, data)
	if err != nil {
		return "", err
	}
	err = errors.Join(
		file.Set(configfile.Path{"security", "auth"}, []byte(`{"selectedType": "gemini-api-key"}`)),
		file.Set(configfile.Path{"security", "disableYoloMode"}, []byte("false")))
	if err := errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		return "", err
	}
	s.env = append(s.env, "GEMINI_CLI_HOME="+s.scratch, "GEMINI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+s.url, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_SANDBOX=false")
	// In any other mode, a run without a terminal lacks the shell whatever the policy says.
	return s.run(ctx, "", "--model=gemini-2.5-flash", "--approval-mode=yolo", "--prompt", prompt)
}
