// Package secret recognises credentials in the settings of tools, so that a
// copy of those settings can leave them out. It errs towards yes.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// nameEndings end the name of a setting that holds a secret.
var nameEndings = []string{
	"token", "tokens", "pass", "passwd", "password", "passphrase", "pwd", "secret", "key", "auth", "authident", "authorization",
	"credential", "credentials", "cookie", "cookiefile", "header", "headers", "pat",
}

// Named reports whether a setting's name says that its value is a secret. A switch holds none.
func Named(name, value string) bool {
	if slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value)) {
		return false
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(nameEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// The patterns are compiled on first use, which most starts never come to.
var (
	mention = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|npm_|pypi-|AKIA|eyJ)[\w-]{12,}` +
			`|(?i:(authorization|token|api-?key): *|(token|secret|passw(or)?d|api[_-]?key|[?&](key|sig))=|bearer +|--(token|password)[= ])["']?[^\s$"'%]` +
			`|(-u|--user) +["']?[^\s:]+:[^\s$]`)
	})
	userinfo = sync.OnceValue(func() *regexp.Regexp {
		// The user of an ssh address is no secret, unless a password follows.
		return regexp.MustCompile(`(?i)(https?://|ftps?://)[^\s/]*@|(://)[^\s/@]*:[^\s@]*@`)
	})
)

// Mentioned reports whether text, such as a command line, holds a token or a password.
func Mentioned(text string) bool {
	return (strings.ContainsAny(text, "=:_-") || strings.Contains(text, "AKIA") || strings.Contains(text, "eyJ") ||
		strings.Contains(strings.ToLower(text), "bearer")) && mention().MatchString(text)
}

// StripUserinfo takes the user and password out of each address in text.
func StripUserinfo(text string) string {
	if !strings.Contains(text, "://") || !strings.Contains(text, "@") {
		return text
	}
	return userinfo().ReplaceAllString(text, "$1$2")
}

// Random reports whether value looks generated: one long word with both letters and digits, and no path or address.
func Random(value string) bool {
	const minLength = 16
	return len(value) >= minLength && !strings.ContainsAny(value, " @:") && !strings.ContainsAny(value[:1], "/~.") &&
		strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}
