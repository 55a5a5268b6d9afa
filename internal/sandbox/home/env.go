package home

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DefaultPath is the PATH of a command whose user has none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment returns the command's variables, sorted by name.
func environment(environ, pass []string, home string, uid int) ([]string, error) {
	for _, pattern := range pass {
		if pattern == "" || strings.ContainsAny(strings.TrimSuffix(pattern, "*"), "*=\x00") {
			return nil, fmt.Errorf("sandbox.env: %q is not a variable name; write NAME or PREFIX*", pattern)
		}
	}
	// By default cargo new creates a .git, which is protected.
	vars := map[string]string{"CARGO_CARGO_NEW_VCS": "none"}
	if uid == 0 {
		// As root, tar would restore owners, which the command cannot do.
		vars["TAR_OPTIONS"] = "--no-same-owner"
	}
	for _, entry := range environ {
		name, value, ok := strings.Cut(entry, "=")
		if ok && !Withheld(entry) && (matches(pass, name) || allowed(name, value)) {
			vars[name] = value
		}
	}
	if vars["PATH"] == "" {
		vars["PATH"] = DefaultPath
	}
	vars["HOME"], vars["TMPDIR"], vars["REMIT_SANDBOX"] = home, "/tmp", "1"

	env := slices.Sorted(maps.Keys(vars))
	for i, name := range env {
		env[i] = name + "=" + vars[name]
	}
	return env, nil
}

// SetVariable gives the command a variable, in place of any of that name.
func (p *Plan) SetVariable(name, value string) {
	p.Env = slices.DeleteFunc(p.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	p.Env = append(p.Env, name+"="+value)
}

// Withheld reports whether a variable, given as NAME=value, is one of remitd's
// secrets. No sandbox gets those, whatever the policy says: a command could
// approve its own requests with them.
func Withheld(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return name == "REMIT_TOKEN" || name == "REMIT_DATABASE"
}

// allowed reports whether a variable passes in without the policy naming it.
func allowed(name, value string) bool {
	if matches(addressVariables, name) {
		return !hasCredentials(value)
	}
	return (matches(plainVariables, name) || matches(pathVariables, name)) && !hasSecretURL(value)
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == name || wild && strings.HasPrefix(name, prefix)
	})
}

// hasSecretURL is hasCredentials for text that need not be an address.
func hasSecretURL(text string) bool { return strings.Contains(text, "://") && hasCredentials(text) }

// hasCredentials reports whether any address in a list has a user, a password
// or a query. It errs towards yes, as tools accept URLs that net/url does not.
func hasCredentials(list string) bool {
	for address := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(" \t\n,|", r) }) {
		if strings.ContainsAny(address, "?#") {
			return true
		}
		if _, rest, ok := strings.Cut(address, "://"); ok {
			address = rest
		}
		address = strings.TrimLeft(address, "/")
		// An @ in the path is a scope or a view, unless a password with a slash precedes it.
		if before, _, ok := strings.Cut(address, "@"); ok && (!strings.Contains(before, "/") || strings.Contains(before, ":")) {
			return true
		}
	}
	return false
}
