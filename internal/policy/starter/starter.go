// Package starter writes a first policy for the projects in a folder.
//
// Call [For]. It reads the folder and the package managers' settings, and runs nothing.
package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// A Starter is the text of a policy, with its tests.
type Starter struct {
	// Projects names the kinds of project that were found. It may be empty.
	Projects []string
	Text     []byte
}

// For returns the starter for workspace, an absolute path.
func For(workspace string, getenv func(string) string) Starter {
	var s Starter
	var w writer
	remotes := settings{workspace, getenv}.remotes()
	if len(remotes) > 0 {
		w.section("Fetching commits", record.Ask, []string{"git fetch", "git pull"}, remotes)
	}
	w.section("Sending commits", record.Ask, []string{"git push"}, remotes)
	folders := projectFolders(workspace)
	for _, t := range tools() {
		if i := slices.IndexFunc(folders, t.foundIn); i >= 0 {
			s.Projects = append(s.Projects, t.name)
			w.addTool(t, t.registries(settings{folders[i], getenv}))
		}
	}
	s.Text = []byte(header + w.rules.String() + sandboxAndTests + w.tests.String())
	return s
}

const header = `# What commands may do in this project. Until you run "remit policy trust", and
# again after every edit, only the parts that tighten are in force.
# Check an edit with "remit policy test" and "remit policy lint".
version: 1

# A command that no rule matches runs, in the sandbox: it writes only to this project,
# and has no network unless "needs" names a host. To approve each new command instead,
# add "default: ask", and let "remit policy learn" draft the rules for what you approved.

# The last match wins. A final " *" matches any further arguments, or none.
rules:`

const sandboxAndTests = `
sandbox:
  limits: {timeout: 30m}

tests:
  - {run: "git status 2>&1 | head -n 5", expect: allow}
  - {run: "git status && git push", expect: ask}
  - {run: "git -C . push", expect: ask}
  - {reaches: {write: [new-file]}, blocked: {hosts: [example.test]}}
`

// projectFolders returns workspace if a project is there, and else the folders in it, such as backend and frontend.
func projectFolders(workspace string) (folders []string) {
	if slices.ContainsFunc(tools(), func(t tool) bool { return t.foundIn(workspace) }) {
		return []string{workspace}
	}
	entries, _ := os.ReadDir(workspace) // Then there is no project.
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, filepath.Join(workspace, entry.Name()))
		}
	}
	return folders
}

func (t tool) foundIn(workspace string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(workspace, name))
		return err == nil
	}
	return slices.ContainsFunc(t.markers, exists) && !slices.ContainsFunc(t.unless, exists)
}

// A writer adds rules and their tests side by side.
type writer struct{ rules, tests strings.Builder }

func (w *writer) addTool(t tool, registries []string) {
	title := t.name + ": installing, which brings in other people's code"
	if len(registries) == 0 {
		title += ".\n  # A blocked install names the host to add to its rule, as needs: {hosts: [HOST]}"
	}
	w.section(title, record.Ask, t.installs, registries)
	w.section(t.name+": publishing", record.Deny, t.publishes, nil)
}

// section writes a rule for each command with any arguments, and a test of the last.
func (w *writer) section(title string, effect record.Effect, commands, hosts []string) {
	if len(commands) == 0 {
		return
	}
	var needs, reaches string
	if len(hosts) > 0 {
		quoted := make([]string, len(hosts))
		for i, host := range hosts {
			quoted[i] = strconv.Quote(host)
		}
		list := "{hosts: [" + strings.Join(quoted, ", ") + "]}"
		needs, reaches = ", needs: "+list, ", reaches: "+list
	}
	fmt.Fprintf(&w.rules, "\n  # %s.\n", title)
	for _, command := range commands {
		fmt.Fprintf(&w.rules, "  - {run: %q, decision: %s%s}\n", command+" *", effect, needs)
	}
	fmt.Fprintf(&w.tests, "  - {run: %q, expect: %s%s}\n", commands[len(commands)-1], effect, reaches)
}
