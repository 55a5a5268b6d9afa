package home

import (
	"cmp"
	"slices"
	"strings"
)

// npmDefaults come before the user's settings, which win. npm tries again
// after any error, and would take 70 seconds to give up on a blocked host.
const npmDefaults = "fetch-retry-mintimeout=200\nfetch-retry-maxtimeout=1000\n"

func (p *planner) addNpm() error {
	text, err := p.readSettings(cmp.Or(p.npmVariable("userconfig"), under(p.home, ".npmrc")))
	if err != nil {
		return err
	}
	kept, cache := reduceNpmrc(text, func(path string) string {
		if path = p.expandHome(path); p.expose(path) {
			return path
		}
		return ""
	})
	p.addFile(".npmrc", kept)
	p.addCache("npm", ".npm/_cacache", under(cmp.Or(p.npmVariable("cache"), p.expandHome(cache), under(p.home, ".npm")), "_cacache"))
	return nil
}

// reduceNpmrc returns the settings that carry over, and the place of the cache.
// show makes a file readable inside, and returns its path there or "".
func reduceNpmrc(text string, show func(path string) string) (kept []byte, cache string) {
	kept = []byte(npmDefaults)
	for line := range strings.Lines(text) {
		name, whole, ok := strings.Cut(line, "=")
		name, value := strings.TrimSpace(name), iniValue(whole)
		if strings.HasPrefix(name, "[") {
			break // what follows a section header is not npm's own
		}
		switch {
		case name == "cache":
			cache = value
		case name == "cafile":
			if value = show(value); value != "" {
				kept = append(kept, name+"="+value+"\n"...)
			}
		case ok && keepsNpmSetting(name, value) && !cutsPassword(whole):
			kept = append(kept, name+"="+value+"\n"...)
		}
	}
	// The check for a newer npm would be reported as blocked network access.
	return append(kept, "update-notifier=false\n"...), cache
}

// cutsPassword reports whether what looks like a comment begins inside an address's credentials.
func cutsPassword(value string) bool {
	word, _, _ := strings.Cut(strings.TrimSpace(value), " ")
	comment := strings.IndexAny(word, ";#")
	return comment >= 0 && strings.Contains(word[comment:], "@")
}

func keepsNpmSetting(name, value string) bool {
	isRegistry := name == "registry" || strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry")
	return (isRegistry || slices.Contains(npmSettings, name)) && !hasCredentials(value) && !strings.Contains(value, "${")
}

// iniValue strips a value of its comment and quotes.
func iniValue(value string) string {
	if i := strings.IndexAny(value, ";#\r"); i >= 0 {
		value = value[:i]
	}
	return strings.Trim(strings.TrimSpace(value), `"'`)
}

func (p *planner) npmVariable(name string) string {
	name = "npm_config_" + name
	return cmp.Or(p.getenv(name), p.getenv(strings.ToUpper(name)))
}

func (p *planner) expandHome(path string) string {
	for _, prefix := range []string{"~/", "${HOME}/", "$HOME/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return under(p.home, rest)
		}
	}
	return path
}
