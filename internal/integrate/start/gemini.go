package start

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

const (
	geminiByKey     = "gemini-api-key"
	geminiByAccount = "oauth-personal"

	// geminiPolicy leaves commands and edits to remit. The person's own rules have a higher priority.
	geminiPolicy = "policies/remit-start.toml"
	geminiRules  = `[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
allowRedirection = true
`
)

func geminiHistory(l *launch, userDir string) []string {
	projects, _ := readSettings(filepath.Join(userDir, "projects.json")) // Without it there is no history.
	name := projects.text("projects", l.gate.Dir)
	if name == "" || strings.ContainsAny(name, `/\*?[{.`) {
		return nil
	}
	return []string{"tmp/" + name + "/chats/**/*.{json,jsonl}", "tmp/" + name + "/logs.json"}
}

func connectGemini(l *launch) error {
	user, err := readSettings(l.userFile("settings.json"))
	if err != nil {
		return err
	}
	plan := subscription{
		agent: "gemini", path: l.userFile("oauth_creds.json"), tokenURL: "https://oauth2.googleapis.com/token", client: l.geminiClient,
		access: configfile.Path{"access_token"}, refresh: configfile.Path{"refresh_token"}, expiry: configfile.Path{"expiry_date"}, idToken: configfile.Path{"id_token"},
	}
	key, method := l.geminiKey(), user.text("security", "auth", "selectedType")
	service := gateway.Service{Name: "google", API: gateway.Gemini}
	switch {
	case key != "" && (method == "" || method == geminiByKey):
		method = geminiByKey
		service.BaseURL = cmp.Or(l.getenv("GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com")
		service.Login = fixed(gateway.Login{Secret: key})
		l.set("GOOGLE_GEMINI_BASE_URL", l.serve(service))
		l.set("GEMINI_API_KEY", l.key)
	case plan.exists() && (method == "" || method == geminiByAccount):
		method = geminiByAccount
		service.BaseURL, service.Login = cmp.Or(l.getenv("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"), plan.login
		l.set("CODE_ASSIST_ENDPOINT", l.serve(service))
		l.set("GOOGLE_GENAI_USE_GCA", "true")
		l.set("GOOGLE_CLOUD_ACCESS_TOKEN", l.key)
	default:
		return l.noLogin("sign in with Google in gemini outside remit, or choose an API key there and set GEMINI_API_KEY")
	}
	l.set("GEMINI_SANDBOX", "false") // Its own sandbox cannot start inside another.
	if err := l.copies[0].write(geminiPolicy, []byte(geminiRules)); err != nil {
		return err
	}
	return l.chooseGeminiLogin(method)
}

// chooseGeminiLogin spares the person a screen on which only one choice would work.
func (l *launch) chooseGeminiLogin(method string) error {
	const name = "settings.json"
	c := l.copies[0]
	return c.change(func(root *os.Root) error {
		data, _ := safefile.ReadIn(root, name, maxSettings) // There may be none.
		file, err := configfile.Parse(name, data)
		if err != nil || (settings{file}).text("security", "auth", "selectedType") == method {
			return nil //nolint:nilerr // Gemini itself complains of a damaged file.
		}
		if err := file.Set(configfile.Path{"security", "auth", "selectedType"}, configfile.Encode(method)); err != nil {
			return err
		}
		return c.rewrite(root, name, file.Bytes())
	})
}

var geminiKeyLine = pattern(`(?m)^(?:export )?GEMINI_API_KEY=["']?([^"'\s#]+)`)

func (l *launch) geminiKey() string {
	key := strings.TrimSpace(l.getenv("GEMINI_API_KEY"))
	for _, path := range []string{l.userFile(".env"), filepath.Join(l.getenv("HOME"), ".env")} {
		data, _ := readOptional(path, maxHeld) // Without it there is no key.
		match := geminiKeyLine().FindSubmatch(data)
		if match != nil {
			key = cmp.Or(key, string(match[1]))
		}
	}
	return key
}

var geminiClientLines = pattern(`OAUTH_CLIENT_ID = "([^"]+)";\s*(?:var|const) OAUTH_CLIENT_SECRET = "([^"]+)"`)

// geminiClient reads the OAuth client that the installed program carries, which a refresh must name.
func (l *launch) geminiClient() (id, secret string, err error) {
	parts, _ := filepath.Glob(filepath.Join(filepath.Dir(l.program), "*.js"))
	for _, part := range parts {
		source, _ := os.ReadFile(part) // Another may have it.
		match := geminiClientLines().FindSubmatch(source)
		if match != nil {
			return string(match[1]), string(match[2]), nil
		}
	}
	return "", "", errors.New("this version of gemini keeps its OAuth client elsewhere")
}
