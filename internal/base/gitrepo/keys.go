package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// anyValue holds the keys of git-config(1) that no value can make harmful. A star stands for a subsection, or for a whole name.
var anyValue = strings.Fields(`
	core.repositoryformatversion core.filemode core.logallrefupdates core.ignorecase core.symlinks core.precomposeunicode
	core.autocrlf core.eol core.safecrlf core.quotepath core.abbrev core.whitespace core.commentchar core.trustctime core.checkstat
	core.sparsecheckout core.sparsecheckoutcone core.untrackedcache core.splitindex core.preloadindex core.commitgraph core.multipackindex
	core.compression core.loosecompression core.bigfilethreshold core.longpaths core.warnambiguousrefs
	extensions.objectformat extensions.worktreeconfig extensions.relativeworktrees extensions.preciousobjects
	user.name user.email user.useconfigonly author.name author.email committer.name committer.email
	branch.*.merge branch.*.description branch.autosetupmerge branch.autosetuprebase branch.sort checkout.defaultremote checkout.guess
	remote.*.fetch remote.*.push remote.*.mirror remote.*.tagopt remote.*.prune remote.*.prunetags remote.*.promisor
	remote.*.partialclonefilter remote.*.skipdefaultupdate remote.*.skipfetchall remote.*.followremotehead remote.*.gh-resolved
	submodule.*.active submodule.*.branch submodule.*.ignore submodule.*.shallow submodule.*.fetchrecursesubmodules
	submodule.active submodule.recurse submodule.fetchjobs
	fetch.prune fetch.prunetags fetch.parallel fetch.writecommitgraph pull.ff push.default push.autosetupremote push.followtags
	merge.ff merge.conflictstyle merge.renames merge.renamelimit merge.log merge.stat merge.autostash
	rebase.autostash rebase.autosquash rebase.updaterefs rebase.stat rerere.enabled rerere.autoupdate
	diff.algorithm diff.context diff.renames diff.renamelimit diff.mnemonicprefix diff.noprefix diff.colormoved diff.submodule
	status.short status.branch status.showuntrackedfiles status.submodulesummary commit.verbose commit.cleanup tag.sort
	log.date log.decorate log.follow log.abbrevcommit blame.date blame.ignorerevsfile apply.whitespace init.defaultbranch
	gc.auto gc.autodetach gc.autopacklimit maintenance.auto maintenance.autodetach pack.threads pack.window
	index.version index.sparse feature.manyfiles i18n.commitencoding i18n.logoutputencoding lfs.repositoryformatversion
	receive.denynonfastforwards receive.denydeletes
	advice.* color.* color.*.*`)

var (
	falseWords = []string{"false", "no", "off", "0"}
	boolWords  = append([]string{"true", "yes", "on", "1", ""}, falseWords...)
)

// someValues holds the keys that are harmless with these values. Others run an editor, a signer or a command.
var someValues = map[string][]string{
	"core.fsmonitor": falseWords, "commit.gpgsign": falseWords, "tag.gpgsign": falseWords,
	"core.bare": boolWords, "core.sharedrepository": append([]string{"1", "group", "umask"}, falseWords...),
	"extensions.refstorage":     {"files", "reftable"},
	"pull.rebase":               append([]string{"merges"}, boolWords...),
	"branch.*.rebase":           append([]string{"merges"}, boolWords...),
	"submodule.*.update":        {"checkout", "rebase", "merge", "none"},
	"receive.denycurrentbranch": append([]string{"refuse", "warn", "ignore"}, boolWords...),
}

// notInOwn holds the keys that would silently stop the person's signing, or make their plain push force and delete.
var notInOwn = []string{"commit.gpgsign", "tag.gpgsign", "remote.*.mirror", "remote.*.push"}

// The values of these keys name a repository, a remote or either, and the work tree.
var (
	urlKeys    = []string{"remote.*.url", "remote.*.pushurl", "submodule.*.url"}
	remoteKeys = []string{"branch.*.remote", "branch.*.pushremote", "remote.pushdefault", "extensions.partialclone"}
)

const workTreeKey = "core.worktree"

// pattern returns the key of s with a star for its subsection.
func (s setting) pattern() string {
	first, last := strings.IndexByte(s.key, '.'), strings.LastIndexByte(s.key, '.')
	if first == last {
		return s.key
	}
	return s.key[:first] + ".*" + s.key[last:]
}

func (s setting) takesAnyValue() bool {
	pattern := s.pattern()
	return slices.Contains(anyValue, pattern) || slices.Contains(anyValue, pattern[:strings.LastIndexByte(pattern, '.')+1]+"*")
}

// isKnown reports whether s has a key that can be judged. Removing such a setting is harmless.
func (s setting) isKnown() bool {
	pattern := s.pattern()
	return s.takesAnyValue() || slices.Contains(urlKeys, pattern) || slices.Contains(remoteKeys, pattern) ||
		pattern == workTreeKey || strings.HasPrefix(pattern, "branch.*.") || s.hasHarmlessValue()
}

func (s setting) hasHarmlessValue() bool {
	return slices.Contains(someValues[s.pattern()], strings.ToLower(s.value))
}

func (j *Judge) harmlessConfig(c Control, before, after []byte) bool {
	old, oldErr := parseConfig(c.Path, string(before))
	now, err := parseConfig(c.Path, string(after))
	if oldErr != nil || err != nil {
		return false
	}
	// Their order counts too, as the last of two values wins.
	if !slices.Equal(slices.DeleteFunc(slices.Clone(old), setting.isKnown), slices.DeleteFunc(slices.Clone(now), setting.isKnown)) {
		return false
	}
	// A setting that only moves to another subsection, as with git branch -m, is the one that was there.
	was := map[setting]bool{}
	for _, s := range old {
		was[setting{s.pattern(), s.value, s.bare}] = true
	}
	return !slices.ContainsFunc(now, func(s setting) bool {
		return s.isKnown() && !was[setting{s.pattern(), s.value, s.bare}] && !j.harmlessSetting(c, s, old, now)
	})
}

func (j *Judge) harmlessSetting(c Control, s setting, old, now []setting) bool {
	pattern := s.pattern()
	switch {
	case slices.Contains(notInOwn, pattern) && j.Common != "" && fspath.Within(c.Dir, j.Common):
		return false
	case pattern == "core.bare":
		// A bare git stays in the folder in which it was started, and so would find a relative hooks path there.
		return slices.Contains(falseWords, strings.ToLower(s.value)) || !j.isTrusted(c.Dir)
	case slices.Contains(remoteKeys, pattern) && s.value == ".":
		return true
	case slices.Contains(remoteKeys, pattern) && last(now, "remote."+s.value+".url") != "":
		return !strings.Contains(s.value, ":") && !strings.HasPrefix(s.value, "-") // Without that remote it would be a URL.
	case slices.Contains(remoteKeys, pattern):
		// git push -u takes a URL for a remote.
		return strings.ContainsAny(s.value, ":/") && j.harmlessURL(c, s.value, old)
	case slices.Contains(urlKeys, pattern):
		return j.harmlessURL(c, s.value, old)
	case pattern == workTreeKey:
		workTree, place := j.follow(c.Dir, s.value)
		pointer, _ := readPointer(j.locate(workTree + "/.git")) // Without one it is not this repository's.
		gitDir, _ := j.follow(workTree, strings.TrimPrefix(pointer, "gitdir: "))
		return place == Guarded && (workTree+"/.git" == c.Dir || pointer != "" && gitDir == c.Dir)
	}
	return s.takesAnyValue() || s.hasHarmlessValue()
}

// harmlessURL accepts a folder whose hooks no command can have written, and a host that the policy or the repository knows.
func (j *Judge) harmlessURL(c Control, url string, old []setting) bool {
	host, path, ok := parseURL(url)
	if !ok {
		return false
	}
	if host == "" {
		// A relative path starts where git runs: at the top of the work tree, or in a bare repository.
		return !slices.ContainsFunc([]string{filepath.Dir(c.Dir), c.Dir}, func(base string) bool {
			_, place := j.follow(base, path)
			_, suffixed := j.follow(base, strings.TrimSuffix(path, "/")+".git")
			return place == Unguarded || suffixed == Unguarded
		})
	}
	if j.Common != "" {
		own, _ := readConfig(j.Common + "/config") // What cannot be read knows no host.
		old = slices.Concat(old, own)
	}
	return j.Listed(host) || slices.ContainsFunc(old, func(s setting) bool {
		known, _, _ := parseURL(s.value)
		return slices.Contains(urlKeys, s.pattern()) && known == host
	})
}

// parseURL returns the host of a repository's URL, or else its path on this machine. It refuses the forms that name a helper program.
func parseURL(url string) (host, path string, ok bool) {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	colon := strings.IndexByte(url, ':')
	switch {
	case url == "" || url[0] == '-' || strings.ContainsFunc(url, func(c rune) bool { return c < ' ' }):
		return "", "", false
	case hasScheme && scheme == "file":
		return "", rest, filepath.IsAbs(rest) && !strings.Contains(rest, "%")
	case hasScheme && !slices.Contains([]string{"https", "http", "ssh", "git"}, scheme):
		return "", "", false
	case hasScheme:
		host, _, _ = strings.Cut(rest, "/")
	case colon < 0 || strings.Contains(url[:colon], "/"):
		return "", url, true
	case strings.HasPrefix(url[colon:], "::"):
		return "", "", false
	default:
		host = url[:colon]
	}
	// ssh, curl and git would each take some of these for the end of the host.
	if strings.ContainsAny(host, `#?\% `) || strings.Count(host, "@") > 1 || strings.HasPrefix(host, "-") {
		return "", "", false
	}
	host = host[strings.IndexByte(host, '@')+1:]
	end := strings.LastIndexByte(host, ':')
	if end > strings.LastIndexByte(host, ']') {
		host = host[:end]
	}
	return strings.ToLower(host), "", host != "" && !strings.Contains(strings.TrimPrefix(host, "["), "[")
}

// configMayMove reports whether no path in a config comes to mean something that a command has prepared.
func (j *Judge) configMayMove(c Control, text []byte) bool {
	settings, err := parseConfig(c.Path, string(text))
	return err == nil && !slices.ContainsFunc(settings, func(s setting) bool {
		_, path, _ := parseURL(s.value)
		switch {
		case !strings.Contains(s.value, "../") && s.value != "..":
			return false
		case slices.Contains(urlKeys, s.pattern()):
			return path != "" && !j.harmlessURL(c, s.value, nil)
		case s.key == workTreeKey:
			_, place := j.follow(c.Dir, s.value)
			return place != Guarded
		}
		return !s.isKnown()
	})
}
