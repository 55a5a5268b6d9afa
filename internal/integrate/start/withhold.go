package start

import (
	"os"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/integrate/setup"
)

// This file holds what the agent's copy of the settings leaves out: secrets, and the changes of remit setup.

// withheld takes the place of a secret.
const withheld = "withheld-by-remit"

const (
	loginKeys  = `api_?key|ANTHROPIC_(?:AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN|experimental_bearer_token`
	secretKeys = `token|secret|password|passphrase|authorization|(?:api|access|secret|private)[_-]?key`
	// A value keeps its kind of quotes, as it may stand inside another string. One that starts like a comma is the end of that.
	settingValue = `"?\s*[:=]\s*)(?:(")(?:[^"\\\s,\]}]|\\.)(?:[^"\\\n]|\\.)*"|(')[^'\n]+')`
)

var (
	loginSetting  = pattern(`(?i)((?:` + loginKeys + `)` + settingValue)
	secretSetting = pattern(`(?i)((?:` + loginKeys + `|` + secretKeys + `)` + settingValue)
)

// withoutSecrets blanks the logins in a file. The other secrets of settings stay only if
// the agent's own process has a host, as its MCP servers have no use for them without one.
func withoutSecrets(name string, data []byte, hasHosts bool) []byte {
	setting := secretSetting
	if hasHosts || strings.HasSuffix(name, ".md") {
		setting = loginSetting
	}
	return setting().ReplaceAll(data, []byte("${1}${2}${3}"+withheld+"${2}${3}"))
}

// withholdHeaders takes the logins in the providers' headers out of the agent's variables,
// arguments and settings, under whatever key they stand.
func (l *launch) withholdHeaders() error {
	var pairs []string
	for _, service := range l.services {
		for name := range service.Header {
			value := service.Header.Get(name)
			isLogin := name == "Authorization" || secretName().MatchString("_"+strings.ReplaceAll(name, "-", "_"))
			// A short value is a placeholder, and would match other text.
			if isLogin && len(value) >= minSecret {
				pairs = append(pairs, value, withheld)
			}
		}
	}
	if pairs == nil {
		return nil
	}
	secrets := strings.NewReplacer(pairs...)
	for _, list := range [][]string{l.setup.Env, l.argv} {
		for i := range list {
			list[i] = secrets.Replace(list[i])
		}
	}
	return l.copies[0].withhold(secrets)
}

const minSecret = 6

// withhold replaces secrets in the settings at the top of the copy.
func (c *privateCopy) withhold(secrets *strings.Replacer) error {
	return c.change(func(root *os.Root) error {
		for name := range c.before {
			if strings.Contains(name, "/") {
				continue
			}
			data, _ := safefile.ReadIn(root, name, maxCopied) // What is no file holds no secret.
			clean := secrets.Replace(string(data))
			if clean == string(data) {
				continue
			}
			if err := c.rewrite(root, name, []byte(clean)); err != nil {
				return err
			}
		}
		return nil
	})
}

// withoutSetup maps each file that remit setup has changed to its contents without those changes, or to nil for no file.
// They would turn the agent's shell off, and call a remit that cannot work inside a sandbox.
type withoutSetup map[string][]byte

func undoSetup(agent string, getenv func(string) string) (withoutSetup, error) {
	plan, err := setup.Undo(agent, getenv)
	if err != nil {
		return nil, err
	}
	files := withoutSetup{}
	for _, change := range plan.Changes {
		path, err := fspath.Resolve(change.Path)
		if err != nil {
			return nil, err
		}
		files[path] = change.After
	}
	return files, nil
}

// of returns what a file of the user's would hold without remit setup.
func (w withoutSetup) of(path string, contents []byte) []byte {
	resolved, _ := fspath.Resolve(path) // It has just been read.
	if original, ok := w[resolved]; ok {
		return original
	}
	return contents
}
