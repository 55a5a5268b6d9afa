package toolchain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/secret"
	"github.com/remit/remit/internal/sandbox/home"
)

// environment returns the command's variables, sorted by name.
func environment(environ, pass []string, homeDir string, uid int) ([]string, error) {
	for _, pattern := range pass {
		if pattern == "" || strings.ContainsAny(strings.TrimSuffix(pattern, "*"), "*=\x00") {
			return nil, fmt.Errorf("sandbox.env: %q is not a variable name; write NAME or PREFIX*", pattern)
		}
	}
	// No hard link leads from a cache to the workspace, and uv would warn of that.
	vars := map[string]string{"UV_LINK_MODE": "copy"}
	if uid == 0 {
		// As root, tar would restore owners, which the command cannot do.
		vars["TAR_OPTIONS"] = "--no-same-owner"
	}
	for _, entry := range environ {
		name, value, ok := strings.Cut(entry, "=")
		if ok && !home.Withheld(entry) && (matches(pass, name) || allowed(name, value)) {
			vars[name] = value
		}
	}
	if vars["PATH"] == "" {
		vars["PATH"] = home.DefaultPath
	}
	vars["HOME"], vars["TMPDIR"], vars["REMIT_SANDBOX"] = homeDir, "/tmp", "1"

	env := slices.Sorted(maps.Keys(vars))
	for i, name := range env {
		env[i] = name + "=" + vars[name]
	}
	return env, nil
}

// allowed reports whether a variable passes in without the policy naming it.
func allowed(name, value string) bool {
	if matches(addressVariables, name) {
		return !secret.InAddress(value)
	}
	isVersion := strings.HasPrefix(name, "ASDF_") && strings.HasSuffix(name, "_VERSION")
	known := isVersion || matches(plainVariables, name) || matches(pathVariables, name)
	return known && !secret.Named(name, value) && !secret.Mentioned(value) && (!strings.Contains(value, "://") || !secret.InAddress(value))
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == name || wild && strings.HasPrefix(name, prefix)
	})
}
