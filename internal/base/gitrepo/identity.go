package gitrepo

import (
	"slices"

	"github.com/remit/remit/internal/base/fspath"
)

// harmless lists the global settings that may enter a sandbox. None holds a
// secret or needs one.
var harmless = []string{
	"user.name", "user.email", "user.useconfigonly",
	"author.name", "author.email", "committer.name", "committer.email",
	"init.defaultbranch", "safe.directory",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "core.quotepath",
	"core.abbrev", "core.commentchar",
	"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "fetch.prune",
	"merge.ff", "merge.conflictstyle", "rebase.autosquash", "rebase.autostash", "rebase.updaterefs",
	"rerere.enabled", "diff.algorithm", "diff.renames", "commit.cleanup", "color.ui",
	"i18n.commitencoding", "i18n.logoutputencoding",
	"filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required",
}

// Identity returns a .gitconfig with the harmless part of the user's global
// config as it applies to repo, which may be nil, and the global ignore file.
// A config that cannot be read yields nothing; [Protected] reports why.
//
// An ignore file reached through the work tree or a writable folder is left
// out: a command could swap it for a link to a secret.
func Identity(home string, repo *Repo, getenv func(string) string, writable ...string) (config, ignore []byte) {
	files := defaultGlobalFiles(home, getenv)
	if file := getenv("GIT_CONFIG_GLOBAL"); file != "" {
		files = []string{file}
	}
	l := loader{home: home, applies: func(condition, file string) bool {
		return repo.meets(condition, file, home)
	}}
	if l.loadOptional(files) != nil {
		return nil, nil
	}
	ignoreFile := userFile(home, getenv, "ignore")
	if value := last(l.settings, "core.excludesfile"); value != "" {
		ignoreFile = expand(value, home)
	}
	if repo != nil {
		writable = append([]string{repo.WorkTree}, writable...)
	}
	if path, ok := fspath.Avoiding(writable).Existing(ignoreFile); ok {
		ignore, _ = ReadFile(path) // git, too, carries on without an unreadable one
	}
	return formatConfig(slices.DeleteFunc(l.settings, func(s setting) bool {
		return !slices.Contains(harmless, s.key)
	})), ignore
}
