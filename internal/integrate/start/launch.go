package start

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// shellDir holds the scripts that take the place of the shells.
const shellDir = home.Dir + "/shell"

// terminalVariables tell an agent how to draw, and which editor to open.
var terminalVariables = []string{"COLORTERM", "COLORFGBG", "FORCE_COLOR", "NO_COLOR", "TERM_PROGRAM", "EDITOR", "VISUAL"}

// A launch is how an agent is started. Its row's connect fills in the services, and adds to the rest.
type launch struct {
	agent  *agent
	gate   *gate.Gate
	getenv func(string) string
	// program is the agent's, free of links, and args are the user's.
	program string
	args    []string
	// home is HOME in the sandbox, and dir holds what is kept for this agent and workspace.
	home, dir    string
	copies       []*privateCopy
	withoutSetup withoutSetup
	// hasHosts is set if the agent's own process may reach any.
	hasHosts bool

	argv     []string
	services []gateway.Service
	// key is what the agent has in place of the login.
	key string
	// setup is that of the agent's sandbox, and commands that of each command's.
	setup, commands gate.Setup
}

func prepare(a *agent, opts Options, g *gate.Gate) (*launch, error) {
	getenv := state.Getenv(opts.Gate.Environ)
	l := &launch{
		agent: a, gate: g, getenv: getenv, args: opts.Args, hasHosts: len(opts.Hosts) > 0, key: "remit-" + rand.Text(),
		home:  home.Path(getenv, home.Real(getenv)),
		setup: gate.Setup{Own: "remit start", Bare: true},
	}
	if err := l.findProgram(); err != nil {
		return nil, err
	}
	dir := filepath.Join(copiesDir(g.Dirs()), state.WorkspaceKey(g.Workspace), a.name)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		l.dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the agent's settings: %w: set XDG_STATE_HOME to a writable folder", err)
	}
	l.withoutSetup, err = undoSetup(a.name, getenv)
	if err != nil {
		return nil, err
	}
	for _, f := range a.folders {
		if err := l.addFolder(f); err != nil {
			return nil, err
		}
	}
	l.passVariables(opts.Gate.Environ)
	if err := l.addShells(); err != nil {
		return nil, err
	}
	if err := a.connect(l); err != nil {
		return nil, err
	}
	l.argv = append(l.argv, l.args...)
	return l, l.withholdHeaders()
}

func (l *launch) findProgram() error {
	found, err := exec.LookPath(l.agent.name)
	if err == nil {
		l.program, err = filepath.EvalSymlinks(found)
	}
	if err != nil {
		return fmt.Errorf("%s is not on PATH: install it, as with npm install -g %s", l.agent.name, l.agent.pkg)
	}
	l.argv = []string{found}
	// A launcher from npm needs its sibling packages, and a lone program its helpers.
	helpers, _ := filepath.Glob(l.program + "-*")
	l.setup.Read = append([]string{found}, helpers...)
	pkg := filepath.Dir(filepath.Dir(l.program))
	if prefix, _, ok := strings.Cut(l.program, "/node_modules/"); ok {
		l.setup.Read = append(l.setup.Read, prefix+"/node_modules")
	} else if filepath.Ext(l.program) == ".js" && fspath.Exists(pkg+"/package.json") {
		l.setup.Read = append(l.setup.Read, pkg)
	}
	return nil
}

func (l *launch) addFolder(f folder) error {
	user := filepath.Join(l.getenv("HOME"), f.path)
	if f.variable != "" && l.getenv(f.variable) != "" {
		user = filepath.Join(l.getenv(f.variable), f.sub)
	}
	if !filepath.IsAbs(user) {
		return fmt.Errorf("cannot find the agent's settings: set %s to an absolute path", cmp.Or(f.variable, "HOME"))
	}
	user, err := fspath.Resolve(user)
	if err != nil {
		return fmt.Errorf("cannot find the agent's settings: %w", err)
	}
	if fspath.Within(user, l.gate.Workspace) || fspath.Within(l.gate.Workspace, user) {
		return fmt.Errorf("the workspace overlaps the agent's settings in %s, so commands could steer its login: work in another folder", user)
	}
	c := &privateCopy{folder: f, user: user, dir: filepath.Join(l.dir, strings.ReplaceAll(f.path, "/", "-")[1:]), workspace: l.gate.Workspace, withoutSetup: l.withoutSetup, hasHosts: l.hasHosts}
	if f.history != nil {
		c.conversations = f.history(l, user)
	}
	if f.instructions != "" {
		l.addImports(c)
	}
	if err := c.refresh(); err != nil {
		return fmt.Errorf("cannot copy the agent's settings from %s: %w", user, err)
	}
	l.copies = append(l.copies, c)
	l.setup.Mounts = append(l.setup.Mounts, home.Mount{Host: c.dir, Path: filepath.Join(l.home, f.path)})
	// The real home is masked anyway. A folder elsewhere is not.
	if !fspath.WithinAny(user, home.Real(l.getenv)) && fspath.Exists(user) {
		l.setup.Hide = append(l.setup.Hide, user)
		l.commands.Hide = l.setup.Hide
		return nil
	}
	for _, name := range f.scripts {
		dir := filepath.Join(user, name)
		if fspath.Exists(dir) {
			l.commands.Read = append(l.commands.Read, dir)
		}
	}
	return nil
}

var secretName = pattern(`(?i)_(KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS?|HEADERS|DESCRIPTOR)(_|$)`)

func (l *launch) passVariables(environ []string) {
	prefixes := slices.Concat(terminalVariables, l.agent.variables)
	for _, variable := range environ {
		name, _, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) && !secretName().MatchString(name) {
			l.setup.Env = append(l.setup.Env, variable)
		}
	}
	l.set("GIT_OPTIONAL_LOCKS", "0") // Else each look at the status would count as an edit.
	for name, path := range map[string]string{"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"} {
		l.set("XDG_"+name+"_HOME", filepath.Join(l.home, path)) // The copies are at the usual places.
	}
}

// addShells puts remit wherever the agent looks for a shell.
func (l *launch) addShells() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	l.setup.Read = append(l.setup.Read, self)
	for _, name := range append([]string{"bash"}, l.agent.shell.onPath...) {
		script := "#!/bin/sh\nexec " + safetext.Command([]string{self, ShellCommand, l.agent.name, name}) + " \"$@\"\n"
		l.setup.Files = append(l.setup.Files, home.File{Path: path.Join(shellDir, name), Data: []byte(script), Executable: true})
	}
	l.set("SHELL", shellDir+"/bash")
	if l.agent.shell.onPath != nil {
		l.set("PATH", shellDir+":"+cmp.Or(l.getenv("PATH"), home.DefaultPath))
	}
	return nil
}

// replaceLoginShell is for an agent that takes its shell from the user's account.
func (l *launch) replaceLoginShell() error {
	passwd, err := filepath.EvalSymlinks("/etc/passwd")
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	accounts, err := os.ReadFile(passwd)
	if err != nil {
		return err
	}
	// The first entry for a user counts.
	own := []string{cmp.Or(l.getenv("USER"), "user"), "x", strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid()), "", l.home, shellDir + "/bash\n"}
	replacement := filepath.Join(l.dir, "passwd")
	l.setup.Mounts = append(l.setup.Mounts, home.Mount{Host: replacement, Path: passwd, ReadOnly: true})
	return state.WriteFile(replacement, append([]byte(strings.Join(own, ":")), accounts...))
}

func (l *launch) set(name, value string) { l.setup.Env = append(l.setup.Env, name+"="+value) }

// serve adds a service to the gateway, and returns its address in the sandbox.
func (l *launch) serve(s gateway.Service) (baseURL string) {
	l.services = append(l.services, s)
	return fmt.Sprintf("http://127.0.0.1:%d/%s", gatewayPort, s.Name)
}

// userFile returns the path of a file in the user's own version of the agent's first folder.
func (l *launch) userFile(name string) string { return filepath.Join(l.copies[0].user, name) }

func (l *launch) noLogin(remedy string) error {
	return fmt.Errorf("no login for %s was found: %s", l.agent.name, remedy)
}
