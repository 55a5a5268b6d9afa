package toolchain

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox/githelper"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Where the programs that remit gives git lie.
const (
	gitHelpers = home.Dir + "/git/"
	gitHooks   = home.Dir + "/git-hooks"
)

// gitFiles and gitFolders are the settings that name what git reads.
var (
	gitFiles = []string{
		"core.excludesfile", "core.attributesfile", "commit.template", "blame.ignorerevsfile", "diff.orderfile", "mailmap.file",
		"gpg.ssh.allowedsignersfile", "gpg.ssh.revocationfile", "http.sslcainfo",
	}
	gitFolders = []string{"core.hookspath", "init.templatedir", "http.sslcapath"}
)

// Git is what the plan has found out about git, for [Git.Fit].
type Git struct {
	user     *gitrepo.User
	resolver *fspath.Resolver
	settings gitrepo.InForce
	// global is the strongest of the user's files, whose copy ends with added.
	global string
	added  []gitrepo.Pair
	// variables holds the settings that the user's environment gives.
	variables []gitrepo.Pair
}

// addGit copies the user's configuration, file by file, so that git judges the conditions of its includes.
func (p *planner) addGit() *Git {
	user := gitrepo.LoadUser(p.plan.Home, p.getenv)
	settings := user.In(p.Repo)
	git := &Git{user: user, resolver: p.resolver, global: filepath.Join(p.plan.Home, ".gitconfig")}
	p.copyFile(user.DefaultFile("ignore"), p.inside("$XDG_CONFIG_HOME/git/ignore"))
	if p.Bare {
		p.addFile(git.global, settings.Identity())
		ignore := user.Expand(settings.GetOwn("core.excludesfile"))
		p.copyFile(ignore, ignore)
		return git
	}
	p.copyFile(user.DefaultFile("attributes"), p.inside("$XDG_CONFIG_HOME/git/attributes"))

	// git gives a hook the index that is about to be committed, and the hook may call remit.
	if index := p.getenv("GIT_INDEX_FILE"); index != "" {
		p.plan.SetVariable("GIT_INDEX_FILE", index)
	}

	const helper = gitHelpers + githelper.Credential
	git.settings, git.variables = settings, user.Environment(helper)
	git.added = p.addGitHelpers(user)
	own := user.GlobalFiles()
	for _, file := range user.Files() {
		switch {
		case len(own) > 0 && file == own[len(own)-1]:
			p.addFile(git.global, user.Copy(file, helper, git.added...))
		case slices.Contains(own, file):
			p.addFile(p.inside("$XDG_CONFIG_HOME/git/config"), user.Copy(file, helper))
		default:
			p.addFile(file, user.Copy(file, helper))
		}
	}
	p.showGitFiles(user)
	return git
}

// addGitHelpers returns the settings that have git use them.
func (p *planner) addGitHelpers(user *gitrepo.User) []gitrepo.Pair {
	// A process that git leaves behind is killed, and would leave its lock.
	added := []gitrepo.Pair{{Key: "gc.autodetach", Value: "false"}, {Key: "maintenance.autodetach", Value: "false"}}
	names := []string{githelper.Credential}
	for _, signer := range githelper.Signers {
		names = append(names, signer.Program)
		added = append(added, gitrepo.Pair{Key: signer.Setting, Value: gitHelpers + signer.Program})
	}
	if len(user.Values("gpg.ssh.defaultkeycommand")) > 0 {
		names = append(names, githelper.DefaultKey)
		added = append(added, gitrepo.Pair{Key: "gpg.ssh.defaultkeycommand", Value: gitHelpers + githelper.DefaultKey})
	}
	script := githelper.Script()
	for _, name := range names {
		p.plan.Files = append(p.plan.Files, home.File{Path: gitHelpers + name, Data: script, Executable: true})
	}
	return added
}

// showGitFiles shows what the user's own settings name. A repository's settings show nothing, as it may be hostile.
func (p *planner) showGitFiles(user *gitrepo.User) {
	for _, key := range gitFiles {
		for _, value := range user.Values(key) {
			p.copyFile(user.Expand(value), user.Expand(value))
		}
	}
	for _, key := range gitFolders {
		for _, value := range user.Values(key) {
			dir := user.Expand(value)
			if !p.expose(dir) {
				continue
			}
			for _, entry := range list(dir) {
				p.exposeProgram(filepath.Join(dir, entry.Name()))
			}
		}
	}
	for _, command := range user.Commands() {
		for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n!;|&()'\"", r) }) {
			p.exposeProgram(p.expandHome(word))
		}
	}
}

// Fit adds to the plan what depends on the finished layout: the settings that
// git must not lose, whatever the repository says.
func (g *Git) Fit(p *home.Plan, l *layout.Layout) {
	forced := slices.Concat(g.variables, g.ignoreHidden(p, l))
	for _, pair := range g.added {
		if l.At(l.Inside(g.global)).ShowsHost() || g.settings.Get(pair.Key) != g.settings.GetOwn(pair.Key) {
			forced = append(forced, pair)
		}
	}
	if g.forwardHooks(p, l) {
		forced = append(forced, gitrepo.Pair{Key: "core.hookspath", Value: gitHooks})
	}
	for i, pair := range forced {
		p.SetVariable("GIT_CONFIG_KEY_"+strconv.Itoa(i), pair.Key)
		p.SetVariable("GIT_CONFIG_VALUE_"+strconv.Itoa(i), pair.Value)
		p.SetVariable("GIT_CONFIG_COUNT", strconv.Itoa(i+1))
	}
}

// forwardHooks reports whether the sandbox lacks one of the workspace's hooks,
// which git would pass over. It then adds a script for each hook that starts
// the real one, so that the missing one fails and is named.
func (g *Git) forwardHooks(p *home.Plan, l *layout.Layout) (lacking bool) {
	dir := g.settings.HooksDir()
	if dir == "" {
		return false
	}
	var scripts []home.File
	for _, entry := range list(dir) {
		name := entry.Name()
		if strings.Contains(name, ".") {
			continue // No hook has a dot in its name, and samples do.
		}
		hook := filepath.Join(dir, name)
		if !isProgram(hook) {
			continue
		}
		if route, _ := fspath.Follow(hook); !l.Shows(route) {
			hook, lacking = route.Path, true
		}
		script := "#!/bin/sh\nexec " + safetext.Command([]string{hook}) + " \"$@\"\n"
		scripts = append(scripts, home.File{Path: filepath.Join(gitHooks, name), Data: []byte(script), Executable: true})
	}
	if lacking {
		p.Files = append(p.Files, scripts...)
	}
	return lacking
}
