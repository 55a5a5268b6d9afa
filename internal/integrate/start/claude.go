package start

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/integrate/setup/configfile"
	"github.com/remit/remit/internal/sandbox/home"
)

// claudeState is the file in which Claude Code keeps its state and the user's MCP servers.
const claudeState = ".claude.json"

var notAlphanumeric = pattern(`[^a-zA-Z0-9]`)

func claudeHistory(l *launch, _ string) (patterns []string) {
	for _, dir := range []string{l.gate.Dir, l.gate.Workspace} {
		project := "projects/" + notAlphanumeric().ReplaceAllString(dir, "-")
		patterns = append(patterns, project+"/**/*.jsonl", project+"/memory/**/*.md")
	}
	return patterns
}

// isClaudeSnapshot knows the scripts with which Claude Code looks at the shell itself.
func isClaudeSnapshot(_, script string, _ func(string) string) bool {
	return !strings.Contains(script, "&& pwd -P") && (strings.Contains(script, "SNAPSHOT_FILE=") || script == "env" || strings.HasSuffix(script, "} && env"))
}

func connectClaude(l *launch) error {
	statePath := filepath.Join(cmp.Or(l.getenv("CLAUDE_CONFIG_DIR"), l.getenv("HOME")), claudeState)
	user, err := readSettings(statePath, l.userFile("settings.json"))
	if err != nil {
		return err
	}
	getenv := func(name string) string { return cmp.Or(user.text("env", name), strings.TrimSpace(l.getenv(name))) }
	for _, name := range []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"} {
		value := getenv(name)
		if value != "" && value != "0" {
			return fmt.Errorf("%s is set, and remit start reaches only Anthropic's API: unset it, or use remit setup claude", name)
		}
	}
	service := gateway.Service{Name: "anthropic", API: gateway.Anthropic, BaseURL: cmp.Or(getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"), Header: http.Header{}}
	for line := range strings.Lines(getenv("ANTHROPIC_CUSTOM_HEADERS")) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			service.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	env := map[string]string{"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": l.key, "CLAUDE_CODE_OAUTH_TOKEN": "", "ANTHROPIC_CUSTOM_HEADERS": ""}
	plan := claudeSubscription(l.userFile(".credentials.json"))
	asSubscriber := false
	switch {
	case getenv("ANTHROPIC_AUTH_TOKEN") != "":
		service.Login = fixed(gateway.Login{Secret: getenv("ANTHROPIC_AUTH_TOKEN"), Bearer: true})
	case getenv("ANTHROPIC_API_KEY") != "":
		service.Login = fixed(gateway.Login{Secret: getenv("ANTHROPIC_API_KEY")})
	case getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
		service.Login, asSubscriber = fixed(gateway.Login{Secret: getenv("CLAUDE_CODE_OAUTH_TOKEN"), Subscription: true}), true
	case plan.exists():
		service.Login, asSubscriber = plan.login, true
		credentials, _ := readSettings(plan.path) // It has just been read.
		env["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = credentials.text("claudeAiOauth", "subscriptionType")
		env["CLAUDE_CODE_RATE_LIMIT_TIER"] = credentials.text("claudeAiOauth", "rateLimitTier")
	case user.text("primaryApiKey") != "":
		service.Login = fixed(gateway.Login{Secret: user.text("primaryApiKey")})
	default:
		return l.noLogin("run claude once outside remit and log in, or set ANTHROPIC_API_KEY")
	}
	if asSubscriber {
		env["ANTHROPIC_AUTH_TOKEN"], env["CLAUDE_CODE_OAUTH_TOKEN"] = "", l.key
	}
	maps.Copy(env, map[string]string{
		"ANTHROPIC_BASE_URL": l.serve(service), "CLAUDE_CONFIG_DIR": filepath.Join(l.home, ".claude"),
		"CLAUDE_CODE_SHELL": shellDir + "/bash", "CLAUDE_CODE_SHELL_PREFIX": "",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_FAST_MODE": "1",
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
	})
	for name, value := range env {
		l.set(name, value)
	}
	// These settings win over the user's and the repository's. The person's own ask and deny rules still hold.
	path := shellDir + "/claude.json"
	l.setup.Files = append(l.setup.Files, home.File{Path: path, Data: fmt.Appendf(nil,
		`{"env":%s,"apiKeyHelper":"","sandbox":{"enabled":false},"permissions":{"allow":["Bash","Edit"],"deny":["WebFetch"],"defaultMode":%s}}`,
		configfile.Encode(env), configfile.Encode(cmp.Or(user.text("permissions", "defaultMode"), "acceptEdits")))})
	l.argv = append(l.argv, "--settings", path)
	return l.copyClaudeState(statePath)
}

func claudeSubscription(path string) subscription {
	in := configfile.Path{"claudeAiOauth"}
	return subscription{
		agent: "claude", path: path, access: in.Child("accessToken"), refresh: in.Child("refreshToken"), expiry: in.Child("expiresAt"),
		tokenURL: "https://platform.claude.com/v1/oauth/token", client: publicClient("9d1c250a-e61b-44d9-88ed-5944d1962f5e"),
	}
}

// copyClaudeState lays the user's state over the agent's own, without the login and without other projects.
func (l *launch) copyClaudeState(path string) error {
	type object = map[string]json.RawMessage
	data, err := readOptional(path, maxSettings)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return l.copies[0].change(func(root *os.Root) error {
		own, _ := safefile.ReadIn(root, claudeState, maxSettings) // There is none at first.
		// Its first screens would ask for a login.
		merged, projects := object{"hasCompletedOnboarding": configfile.Encode(true)}, map[string]object{}
		for _, layer := range [][]byte{own, withoutSecrets(path, l.withoutSetup.of(path, data), l.hasHosts)} {
			var fields object
			var more map[string]object
			_ = json.Unmarshal(layer, &fields) // Claude Code too starts afresh from a damaged one.
			_ = json.Unmarshal(fields["projects"], &more)
			maps.Copy(merged, fields)
			for dir, project := range more {
				trusted := projects[dir]["hasTrustDialogAccepted"]
				if string(trusted) == "true" && project != nil {
					project["hasTrustDialogAccepted"] = trusted
				}
				if fspath.Within(dir, l.gate.Workspace) {
					projects[dir] = project
				} else if fspath.Within(l.gate.Workspace, dir) && project["hasTrustDialogAccepted"] != nil {
					projects[dir] = object{"hasTrustDialogAccepted": project["hasTrustDialogAccepted"]}
				}
			}
		}
		merged["projects"] = configfile.Encode(projects)
		delete(merged, "primaryApiKey")
		delete(merged, "customApiKeyResponses") // It holds the ends of keys.
		return put(root, claudeState, configfile.Encode(merged), 0o600)
	})
}
