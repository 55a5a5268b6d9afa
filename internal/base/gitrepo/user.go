package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A User is a person's own git configuration: all but that of a repository.
type User struct {
	home   string
	getenv func(string) string
	// files holds the global files and all that they include, under any condition.
	files    []string
	settings []setting
}

// A Pair is a setting to add to a copy of the configuration.
type Pair struct{ Key, Value string }

// LoadUser reads the global configuration. What cannot be read is left out, as [Protected] reports it.
func LoadUser(home string, getenv func(string) string) *User {
	u := &User{home: home, getenv: getenv}
	l := loader{home: home}
	_ = l.loadOptional(u.GlobalFiles())
	u.files, u.settings = l.files, slices.Concat(l.settings, u.fromEnvironment())
	return u
}

// GlobalFiles returns the files that git reads by itself, the weaker first.
func (u *User) GlobalFiles() []string {
	file := u.getenv("GIT_CONFIG_GLOBAL")
	if file != "" {
		return []string{file}
	}
	return defaultGlobalFiles(u.home, u.getenv)
}

// Files returns the global files and all that they may include. Some may be absent.
func (u *User) Files() []string { return u.files }

// DefaultFile returns the path of a file, such as ignore, that git looks for beside its XDG configuration.
func (u *User) DefaultFile(name string) string { return userFile(u.home, u.getenv, name) }

func (u *User) fromEnvironment() []setting {
	count, _ := strconv.Atoi(u.getenv("GIT_CONFIG_COUNT"))
	var settings []setting
	for i := range min(count, maxSettings) {
		section, rest, _ := strings.Cut(u.getenv("GIT_CONFIG_KEY_"+strconv.Itoa(i)), ".")
		name := strings.LastIndexByte(rest, '.') + 1
		key := strings.ToLower(section) + "." + rest[:name] + strings.ToLower(rest[name:])
		settings = append(settings, setting{key: key, value: u.getenv("GIT_CONFIG_VALUE_" + strconv.Itoa(i))})
	}
	return settings
}

// Environment returns the settings of GIT_CONFIG_COUNT, as [User.Copy] would keep them.
func (u *User) Environment(helper string) []Pair {
	var pairs []Pair
	for _, s := range withoutCredentials(u.fromEnvironment(), helper) {
		pairs = append(pairs, Pair{s.key, s.value})
	}
	return pairs
}

// Values returns every value of key that may come into force. The key is in lower case.
func (u *User) Values(key string) []string {
	var values []string
	for _, s := range u.settings {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// Commands returns the settings that git runs as programs or shell scripts.
func (u *User) Commands() []string {
	var commands []string
	for _, s := range u.settings {
		section, _, _ := strings.Cut(s.key, ".")
		if slices.Contains([]string{"alias", "filter", "diff", "merge", "pager", "hook", "trailer"}, section) ||
			slices.Contains([]string{"core.editor", "core.pager", "sequence.editor", "interactive.difffilter"}, s.key) {
			commands = append(commands, s.value)
		}
	}
	return commands
}

// Expand replaces a leading ~ as git does.
func (u *User) Expand(path string) string { return expand(path, u.home) }

// Copy returns one of the user's files without its credentials, and with extra
// at its end. It means the same wherever it lies. The credential helper
// becomes helper. For a file that is absent and gains nothing, it returns nil.
func (u *User) Copy(file, helper string, extra ...Pair) []byte {
	settings, _ := readConfig(file)
	settings = withoutCredentials(settings, helper)
	for i, s := range settings {
		if (&loader{}).includes(s, file) && !strings.HasPrefix(s.value, "~") {
			settings[i].value = join(filepath.Dir(file), s.value)
		}
		kind, pattern, _ := strings.Cut(s.key, ":")
		start, rest, _ := strings.Cut(pattern, "/")
		if strings.HasPrefix(kind, "includeif.gitdir") {
			switch start {
			case ".":
				settings[i].key = kind + ":" + filepath.Dir(resolve(file)) + "/" + rest
			case "~":
				settings[i].key = kind + ":" + resolve(u.home) + "/" + rest
			}
		}
	}
	for _, pair := range extra {
		settings = append(settings, setting{key: pair.Key, value: pair.Value})
	}
	if len(settings) == 0 && resolve(file) != "" {
		return []byte{}
	}
	return formatConfig(settings)
}

// InForce holds the settings that apply in one repository.
type InForce struct {
	home string
	repo *Repo
	// user holds those of the system and the user, and all the repository's too.
	user, all []setting
	// local is what was read of the repository's own.
	local loader
}

// In returns the settings that apply in repo, which may be nil.
func (u *User) In(repo *Repo) InForce {
	files := u.GlobalFiles()
	if u.getenv("GIT_CONFIG_NOSYSTEM") == "" {
		files = append([]string{cmp.Or(u.getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")}, files...)
	}
	applies := func(condition, file string) bool { return repo.meets(condition, file, u.home) }
	user, local := loader{home: u.home, applies: applies}, loader{home: u.home, applies: applies}
	_ = user.loadOptional(files)
	if repo != nil {
		_ = local.loadOptional([]string{filepath.Join(repo.CommonDir, "config"), filepath.Join(repo.GitDir, "config.worktree")})
	}
	env := u.fromEnvironment()
	return InForce{home: u.home, repo: repo, local: local, user: slices.Concat(user.settings, env), all: slices.Concat(user.settings, local.settings, env)}
}

// Get returns the value of key, which is in lower case, or "".
func (f InForce) Get(key string) string { return last(f.all, key) }

// GetOwn is Get for a value that the repository has no say in.
func (f InForce) GetOwn(key string) string { return last(f.user, key) }

// HooksDir returns the folder in which git looks for hooks, or "".
func (f InForce) HooksDir() string {
	dir := expand(f.Get("core.hookspath"), f.home)
	switch {
	case filepath.IsAbs(dir):
		return dir
	case f.repo == nil:
		return ""
	case dir == "":
		return filepath.Join(f.repo.CommonDir, "hooks")
	}
	return join(f.repo.WorkTree, dir)
}

// LocalPaths returns what the repository's own settings name on this machine:
// the files that git passes over in silence if they are missing, and its remotes.
func (f InForce) LocalPaths() (files, remotes []string) {
	files = slices.Clone(f.local.files)
	for _, s := range f.local.settings {
		if s.key == "core.excludesfile" || s.key == "core.attributesfile" {
			files = append(files, join(f.repo.WorkTree, expand(s.value, f.home)))
		}
		if host, path, ok := parseURL(s.value); ok && host == "" && slices.Contains(urlKeys, s.pattern()) {
			remotes = append(remotes, join(f.repo.WorkTree, path))
		}
	}
	return files, remotes
}

// identity lists the settings that neither run a program nor name a file.
var identity = []string{
	"user.name", "user.email", "user.useconfigonly",
	"author.name", "author.email", "committer.name", "committer.email",
	"init.defaultbranch", "safe.directory",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "core.quotepath",
	"i18n.commitencoding", "i18n.logoutputencoding",
}

// Identity returns a configuration for the git commands that remit itself
// runs: who the user is, how files are stored, and what is ignored.
func (f InForce) Identity() []byte {
	return formatConfig(slices.DeleteFunc(slices.Clone(f.user), func(s setting) bool {
		return !slices.Contains(identity, s.key) && s.key != "core.excludesfile" && !strings.HasPrefix(s.key, "filter.lfs.")
	}))
}
