package gitrepo

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/secret"
)

// ownSections are git's own, in which a long value is no sign of a secret.
var ownSections = []string{
	"alias", "author", "blame", "branch", "color", "commit", "committer", "core", "diff", "filter", "format", "gpg",
	"hook", "include", "includeif", "init", "log", "merge", "pager", "pretty", "remote", "safe", "secrets", "tag", "trailer", "url", "user",
}

// freelyNamed are the sections in which a name such as key or header means something else.
var freelyNamed = []string{"alias", "color", "pretty", "trailer"}

// unusable holds the settings that need a service of the host. A final dot makes a prefix.
var unusable = []string{"core.fsmonitor", "core.askpass", "http.proxy", "https.proxy", "maintenance.repo", "trace2.", "sendemail.", "imap."}

// withoutCredentials drops the settings that hold a secret, takes user and
// password out of addresses, and replaces each credential helper with helper.
func withoutCredentials(settings []setting, helper string) []setting {
	var kept []setting
	for _, s := range settings {
		section, _, _ := strings.Cut(s.key, ".")
		name := s.key[strings.LastIndexByte(s.key, '.')+1:]
		s.key, s.value = secret.StripUserinfo(s.key), secret.StripUserinfo(s.value)
		own := slices.Contains(ownSections, section)
		switch {
		case section == "credential" && name == "helper":
			if s.value != "" {
				s.value = helper
			}
		case slices.ContainsFunc(unusable, func(key string) bool { return s.key == key || key == section+"." }):
			continue
		case secret.Mentioned(s.key + " " + s.value):
			if section == "filter" {
				// A filter that is required and has no command fails, where git would go on without it.
				kept = append(kept, setting{key: strings.TrimSuffix(s.key, name) + "required", value: "true"})
			}
			continue
		case !slices.Contains(freelyNamed, section) && s.key != "user.signingkey" && secret.Named(name, s.value), !own && secret.Random(s.value):
			continue
		}
		kept = append(kept, s)
	}
	return kept
}
