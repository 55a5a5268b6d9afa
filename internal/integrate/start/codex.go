package start

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// keyVariable holds the agent's key for a provider whose own variable is the user's choice.
const keyVariable = "REMIT_MODEL_KEY"

// codexSettings win over the user's and the repository's.
var codexSettings = []string{
	`sandbox_mode="danger-full-access"`, // Its own sandbox cannot start inside another.
	`cli_auth_credentials_store="file"`, "check_for_update_on_startup=false",
	"features.shell_snapshot=false", "features.enable_request_compression=false",
	"features.daemon_auto_start=false", "features.apps=false", "features.image_generation=false",
}

func connectCodex(l *launch) error {
	user, err := readCodexSettings(l)
	if err != nil {
		return err
	}
	overrides := slices.Clone(codexSettings)
	if user.text("web_search") != "disabled" {
		overrides = append(overrides, `web_search="cached"`) // A live search can open any address.
	}
	service := gateway.Service{Name: "openai", API: gateway.OpenAI, Header: http.Header{}}
	provider := cmp.Or(user.text("model_provider"), "openai")
	if provider == "openai" {
		service.BaseURL = cmp.Or(user.text("openai_base_url"), l.getenv("OPENAI_BASE_URL"))
		if err := l.addCodexLogin(&service); err != nil {
			return err
		}
		overrides = append(overrides, fmt.Sprintf("openai_base_url=%q", l.serve(service)))
	} else {
		if err := l.addCodexProvider(&service, user, provider); err != nil {
			return err
		}
		prefix := "model_providers." + provider
		overrides = append(overrides, fmt.Sprintf("%s.base_url=%q", prefix, l.serve(service)), fmt.Sprintf("%s.env_key=%q", prefix, keyVariable))
		l.set(keyVariable, l.key)
	}
	var flags []string
	for _, override := range overrides {
		flags = append(flags, "-c", override)
	}
	// The last override wins, so remit's follow the user's.
	own := beforeDashes(l.args)
	l.args = slices.Concat(own, flags, l.args[len(own):])
	if err := l.replaceLoginShell(); err != nil {
		return err
	}
	return l.copies[0].write("auth.json", fmt.Appendf(nil, `{"auth_mode":"apikey","OPENAI_API_KEY":%q}`, l.key))
}

// beforeDashes returns the arguments before any "--".
func beforeDashes(args []string) []string {
	end := slices.Index(args, "--")
	if end < 0 {
		return args
	}
	return args[:end]
}

// readCodexSettings reads config.toml, and then what the arguments add to it.
func readCodexSettings(l *launch) (settings, error) {
	flags := pflag.NewFlagSet("codex", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	for _, letter := range []string{"a", "C", "i", "m", "s"} {
		flags.StringP(letter, letter, "", "") // Else the p in -mgpt would be a flag.
	}
	profile, overrides := flags.StringP("profile", "p", "", ""), flags.StringArrayP("config", "c", nil, "")
	_ = flags.Parse(l.args) // Codex complains of a flag without its value.
	files := []string{l.userFile("config.toml")}
	if *profile != "" {
		files = append(files, l.userFile(*profile+".config.toml"))
	}
	user, err := readSettings(files...)
	for _, override := range *overrides {
		if user.add("override.toml", []byte(override)) != nil {
			key, value, _ := strings.Cut(override, "=")
			_ = user.add("override.toml", fmt.Appendf(nil, "%s=%s", key, configfile.Encode(value))) // Codex complains of what is not text either.
		}
	}
	return user, err
}

func (l *launch) addCodexProvider(service *gateway.Service, user settings, name string) error {
	in := configfile.Path{"model_providers", name}
	service.BaseURL, service.Header = user.text(in.Child("base_url")...), user.header(in.Child("http_headers")...)
	for header, variable := range user.header(in.Child("env_http_headers")...) {
		value := l.getenv(variable[0])
		if value != "" {
			service.Header.Set(header, value)
		}
	}
	var usesLogin bool
	user.get(&usesLogin, in.Child("requires_openai_auth")...)
	variable := user.text(in.Child("env_key")...)
	secret := cmp.Or(strings.TrimSpace(l.getenv(variable)), user.text(in.Child("experimental_bearer_token")...))
	switch {
	case variable != "" && secret == "":
		return l.noLogin("set " + variable)
	case secret == "" && usesLogin:
		return l.addCodexLogin(service)
	case service.BaseURL == "":
		return fmt.Errorf("the provider %.40q has no base_url in %s: give it one", name, l.userFile("config.toml"))
	}
	service.Login = fixed(gateway.Login{Secret: secret})
	return nil
}

func (l *launch) addCodexLogin(service *gateway.Service) error {
	auth, err := readSettings(l.userFile("auth.json"))
	if err != nil {
		return err
	}
	in := configfile.Path{"tokens"}
	plan := subscription{
		agent: "codex", path: l.userFile("auth.json"), refreshed: configfile.Path{"last_refresh"},
		access: in.Child("access_token"), refresh: in.Child("refresh_token"), idToken: in.Child("id_token"),
		tokenURL: cmp.Or(l.getenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE"), "https://auth.openai.com/oauth/token"),
		client:   publicClient("app_EMoamEEZ73f0CkXaXp7hrann"),
	}
	key := l.getenv("CODEX_API_KEY")
	if key == "" && plan.exists() && auth.text("auth_mode") != "apikey" {
		service.BaseURL = cmp.Or(service.BaseURL, "https://chatgpt.com/backend-api/codex")
		service.Login, service.Unlimited = plan.login, true
		service.Header.Set("ChatGPT-Account-Id", auth.text("tokens", "account_id"))
		return nil
	}
	key = strings.TrimSpace(cmp.Or(key, auth.text("OPENAI_API_KEY"), l.getenv("OPENAI_API_KEY")))
	if key == "" {
		return l.noLogin("run codex login outside remit, with its credentials in a file, or set OPENAI_API_KEY")
	}
	service.BaseURL, service.Login = cmp.Or(service.BaseURL, "https://api.openai.com/v1"), fixed(gateway.Login{Secret: key})
	return nil
}
