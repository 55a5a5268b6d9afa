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
	"credential", "credentials", "cookie", "cookiefile", "header", "headers", "_pat", "-pat", ".pat", "otp",
}

// Named reports whether a setting's name says that its value is a secret. A switch holds none.
func Named(name, value string) bool {
	if slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value)) {
		return false
	}
	name = "." + strings.TrimRight(strings.ToLower(name), "[]")
	return slices.ContainsFunc(nameEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// The patterns are compiled on first use, which most starts never come to.
var (
	mention = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|npm_|pypi-|AKIA|eyJ)[\w-]{12,}` +
			`|(?i:(authorization|token|api-?key): *|(token|secret|passw(or)?d|api[_-]?key|[?&](key|sig))"? *= *|bearer +|--(token|password)[= ])["']?[^\s$"'%]` +
			`|(-u|--user) +["']?[^\s:]+:[^\s$]`)
	})
	userinfo = sync.OnceValue(func() *regexp.Regexp {
		// The user of an ssh address is no secret, unless a password follows.
		return regexp.MustCompile(`(?i)(https?://|ftps?://)[^\s/]*@|(://)[^\s/@]*:[^\s@]*@`)
	})
)

// hints holds a part of everything that mention matches.
var hints = []string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "sk-", "npm_", "pypi-", "akia", "eyj",
	"authorization", "token", "key", "secret", "passw", "sig=", "bearer", "-u ", "--user",
}

// Mentioned reports whether text, such as a command line, holds a token or a password.
func Mentioned(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) && mention().MatchString(text)
}

// StripUserinfo takes the user and password out of each address in text.
func StripUserinfo(text string) string {
	if !strings.Contains(text, "://") || !strings.Contains(text, "@") {
		return text
	}
	return userinfo().ReplaceAllString(text, "$1$2")
}

// Random reports whether text, apart from its paths, holds a word that looks generated: a long run of both letters and digits.
func Random(text string) bool {
	const minLength = 16
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t=,\"'", r) }) {
		if field[0] == '/' || strings.HasPrefix(field, "~/") {
			continue
		}
		for word := range strings.FieldsFuncSeq(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if len(word) >= minLength && strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter) {
				return true
			}
		}
	}
	return false
}

// InAddress reports whether any address in a list has a user, a password or a
// query. It errs towards yes, as tools accept URLs that net/url does not.
func InAddress(list string) bool {
	for address := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(" \t\n,|", r) }) {
		if strings.ContainsAny(address[1:], "?#") {
			return true
		}
		if _, rest, ok := strings.Cut(address, "://"); ok {
			address = rest
		}
		address = strings.TrimLeft(address, "/")
		// An @ in the path is a scope or a view, unless a password with a slash precedes it.
		before, _, ok := strings.Cut(address, "@")
		if ok && before != "git" && (!strings.Contains(before, "/") || strings.Contains(before, ":")) {
			return true
		}
	}
	return false
}
