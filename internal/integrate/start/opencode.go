package start

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// A provider is one that OpenCode knows without being told.
type provider struct {
	api       gateway.API
	baseURL   string
	variables []string
}

var openCodeProviders = map[string]provider{
	"anthropic":  {gateway.Anthropic, "https://api.anthropic.com/v1", []string{"ANTHROPIC_API_KEY"}},
	"openai":     {gateway.OpenAI, "https://api.openai.com/v1", []string{"OPENAI_API_KEY"}},
	"google":     {gateway.Gemini, "https://generativelanguage.googleapis.com/v1beta", []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}},
	"openrouter": {gateway.OpenAI, "https://openrouter.ai/api/v1", []string{"OPENROUTER_API_KEY"}},
	"deepseek":   {gateway.OpenAI, "https://api.deepseek.com", []string{"DEEPSEEK_API_KEY"}},
	"groq":       {gateway.OpenAI, "https://api.groq.com/openai/v1", []string{"GROQ_API_KEY"}},
	"xai":        {gateway.OpenAI, "https://api.x.ai/v1", []string{"XAI_API_KEY"}},
}

// openCodeAPIs holds the packages whose API is not OpenAI's.
var openCodeAPIs = map[string]gateway.API{"@ai-sdk/anthropic": gateway.Anthropic, "@ai-sdk/google": gateway.Gemini}

func connectOpenCode(l *launch) error {
	user, err := readSettings(l.userFile("config.json"), l.userFile("opencode.json"), l.userFile("opencode.jsonc"))
	if err != nil {
		return err
	}
	// What the environment adds to the settings is passed on in one variable, with remit's own.
	added := []byte(cmp.Or(l.getenv("OPENCODE_CONFIG_CONTENT"), "{}"))
	path := l.getenv("OPENCODE_CONFIG")
	if path != "" && l.getenv("OPENCODE_CONFIG_CONTENT") == "" {
		added, err = safefile.ReadFile(path, maxSettings)
		if err != nil {
			return fmt.Errorf("cannot read OPENCODE_CONFIG, %s: %w", path, err)
		}
	}
	if err := user.add("added.jsonc", added); err != nil {
		return fmt.Errorf("cannot read OpenCode's settings in the environment: %w", err)
	}
	content, err := configfile.Parse("added.jsonc", withoutSecrets("", added, l.hasHosts))
	if err != nil {
		return err
	}
	auth, err := readSettings(filepath.Join(l.copies[1].user, "auth.json"))
	if err != nil {
		return err
	}
	var errs []error
	set := func(value any, path ...string) { errs = append(errs, content.Set(path, configfile.Encode(value))) }
	var enabled []string
	for _, name := range openCodeProviderNames(user) {
		service, ok := l.openCodeService(name, user, auth)
		if !ok {
			continue
		}
		enabled = append(enabled, name)
		set(l.serve(service), "provider", name, "options", "baseURL")
		set(l.key, "provider", name, "options", "apiKey")
	}
	if enabled == nil {
		return l.noLogin("give it an API key with opencode auth login outside remit, or set one such as ANTHROPIC_API_KEY")
	}
	set(shellDir+"/bash", "shell")
	set(enabled, "enabled_providers")
	var permissions json.RawMessage
	user.get(&permissions, "permission")
	if permissions == nil {
		// The sandbox decides on other folders, and the agent's own process has no network.
		set(map[string]string{"external_directory": "allow", "webfetch": "deny"}, "permission")
	}
	l.set("OPENCODE_CONFIG_CONTENT", string(content.Bytes()))
	for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE"} {
		l.set("OPENCODE_DISABLE_"+name, "1")
	}
	return errors.Join(errs...)
}

// openCodeProviderNames lists the known providers and the user's own, sorted.
func openCodeProviderNames(user settings) []string {
	named := map[string]json.RawMessage{}
	user.get(&named, "provider")
	names := slices.Collect(maps.Keys(openCodeProviders))
	names = slices.AppendSeq(names, maps.Keys(named))
	slices.Sort(names)
	return slices.Compact(names)
}

// openCodeService reports false for a provider that has no address, or no key where it needs one.
func (l *launch) openCodeService(name string, user, auth settings) (_ gateway.Service, ok bool) {
	known, isKnown := openCodeProviders[name]
	options := configfile.Path{"provider", name, "options"}
	service := gateway.Service{
		Name: name, API: known.api, Header: user.header(options.Child("headers")...),
		BaseURL: cmp.Or(l.expandOpenCode(user.text(options.Child("baseURL")...)), known.baseURL),
	}
	for _, values := range service.Header {
		values[0] = l.expandOpenCode(values[0])
	}
	pkg := user.text("provider", name, "npm")
	if pkg != "" || !isKnown {
		api, ok := openCodeAPIs[pkg]
		if !ok {
			api = gateway.OpenAI
		}
		service.API = api
	}
	key := cmp.Or(l.expandOpenCode(user.text(options.Child("apiKey")...)), auth.text(name, "key"))
	variables := slices.Clone(known.variables)
	user.get(&variables, "provider", name, "env")
	for _, variable := range variables {
		key = cmp.Or(key, strings.TrimSpace(l.getenv(variable)))
	}
	service.Login = fixed(gateway.Login{Secret: key})
	return service, service.BaseURL != "" && (key != "" || service.BaseURL != known.baseURL) && !strings.ContainsAny(name, "/ ")
}

var openCodeReference = pattern(`\{(env|file):([^}]+)\}`)

// expandOpenCode fills in the references of a value in OpenCode's settings.
func (l *launch) expandOpenCode(value string) string {
	return openCodeReference().ReplaceAllStringFunc(value, func(reference string) string {
		kind, name, _ := strings.Cut(strings.Trim(reference, "{}"), ":")
		if kind == "env" {
			return l.getenv(name)
		}
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(l.getenv("HOME"), rest)
		} else if !filepath.IsAbs(name) {
			name = l.userFile(name)
		}
		data, _ := safefile.ReadFile(name, maxHeld) // Without it there is no key.
		return strings.TrimSpace(string(data))
	})
}
