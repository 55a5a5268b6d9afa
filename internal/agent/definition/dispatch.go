package definition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/repourl"
	"github.com/remit/remit/internal/base/yamlfile"
)

const (
	createTask    = "create_task"
	createProject = "create_project"
)

// DispatchTools returns the short names of the tools that the dispatcher gives a running agent.
func DispatchTools() []string {
	return []string{
		createTask, "get_task", "list_tasks", "update_task", "comment_task", "wait_for_tasks", "get_diff", "get_records", "get_log",
		createProject, "get_project", "list_projects", "follow_up_project", "stop_project",
	}
}

// DispatchTool returns the name that tool lists and rules use for one of [DispatchTools].
func DispatchTool(name string) string { return mcpPrefix + hostServer + "__" + name }

// LoadDispatched is [Load] for a file that is meant for the dispatcher.
func LoadDispatched(path, home string) (Agent, error) {
	return reader{home: home, dispatched: true}.load(path)
}

// ParseDispatched reads the YAML or JSON that was sent to the dispatcher as
// the agent called name. Its paths must be absolute.
func ParseDispatched(data []byte, name string) (Agent, error) {
	if err := CheckName(name); err != nil {
		return Agent{}, err
	}
	a := Default()
	a.Name = name
	return reader{dispatched: true, remote: true}.parse(data, "agent "+name, a)
}

// CheckName says why name cannot be that of an agent.
func CheckName(name string) error {
	if !isName(name) {
		return fmt.Errorf("%s is not a valid name; %s", yamlfile.Quote(name), nameRule)
	}
	return nil
}

func roles() []string { return []string{RoleCoder, RoleReviewer, RoleWorker, RoleConductor} }

func (r reader) setDispatch(a *Agent, key string, n yamlfile.Node) (err error) {
	if !r.dispatched {
		return onlyDefault(key, n, "this setting belongs to the dispatcher, remitd; remove it to run the agent on its own")
	}
	if r.typeName != "" {
		return onlyDefault(key, n, "a subagent type cannot have it; set it on the parent instead")
	}
	switch key {
	case "role":
		a.Role, err = n.Choice(roles()...)
	case "reviewer":
		a.Reviewer, err = readName(n)
	case "delegates":
		a.Delegates, err = readList(n, readName)
	case "repos":
		a.Repos, err = readList(n, r.repo)
	case "daily_budget_usd":
		a.DailyBudgetUSD, err = positive(n, n.Float)
	case "commit_author":
		a.CommitAuthor, err = cleaned(n, checkAuthor)
	case "pull_request":
		var opens string
		opens, err = n.Choice("true", "false")
		a.PullRequest = opens == "true"
	}
	return err
}

// onlyDefault accepts one of the dispatcher's settings only where it changes nothing.
func onlyDefault(key string, n yamlfile.Node, problem string) error {
	switch key {
	case "role":
		if role, err := n.Choice(roles()...); err != nil || role == RoleCoder {
			return err
		}
	case "delegates", "repos":
		if items, err := n.List(); err == nil && len(items) == 0 {
			return nil
		}
	}
	return n.Errorf("%s", problem)
}

func checkAuthor(text string) (string, error) {
	name, rest, _ := strings.Cut(text, "<")
	name = strings.TrimSpace(name)
	email, closed := strings.CutSuffix(rest, ">")
	if !closed || name == "" || email == "" || strings.ContainsAny(name+email, "<>") {
		return "", errors.New("is no name and address; write it like Ada <ada@example.test>")
	}
	return name + " <" + email + ">", nil
}

func readName(n yamlfile.Node) (string, error) {
	return cleaned(n, func(name string) (string, error) { return name, CheckName(name) })
}

// repo tells a URL from a path as git does, by a colon before the first slash.
func (r reader) repo(n yamlfile.Node) (string, error) {
	text, err := n.Line()
	if start, _, _ := strings.Cut(text, "/"); err == nil && !strings.Contains(start, ":") {
		text, err = r.path(n)
	}
	if err != nil {
		return "", err
	}
	text, err = repourl.Clean(text)
	if err != nil {
		return "", n.Errorf("%w", err)
	}
	return text, nil
}

func (a Agent) canDelegate() bool {
	return a.Permits(DispatchTool(createTask)) || a.Permits(DispatchTool(createProject))
}

func (a Agent) checkDispatch() *fault {
	delegates := len(a.Delegates) > 0
	switch {
	case a.Reviewer != "" && a.Reviewer == a.Name:
		return faultf("reviewer", "an agent cannot review its own work; name another agent")
	case a.Role == RoleReviewer && (a.Reviewer != "" || delegates):
		return refuse("role reviewer only judges others' work; remove it, or change the role",
			condition{"reviewer", a.Reviewer != ""}, condition{"delegates", delegates})
	case a.PullRequest && a.Role != RoleCoder:
		return faultf("pull_request", "only a coder has work for one; set it on the agent that works in the projects")
	case delegates && a.Runtime == RuntimeCommand:
		return faultf("delegates", "runtime command has no tool to create a task with; remove it, or use runtime claude")
	case delegates && !a.canDelegate():
		return faultf("delegates", "the agent may not call %s or %s; allow one in tools and disallowed_tools, or remove delegates", DispatchTool(createTask), DispatchTool(createProject))
	case len(a.Repos) > 0 && !a.Permits(DispatchTool(createProject)):
		return faultf("repos", "the agent may not call %s; allow that in tools and disallowed_tools, or remove repos", DispatchTool(createProject))
	case len(a.Repos) > 0 && !delegates:
		return faultf("repos", "a project needs an agent to work in it; name one of role coder in delegates, or remove repos")
	}
	return nil
}
