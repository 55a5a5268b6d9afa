package definition

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

// Load reads the agent file at path. A ~ in it stands for home.
// It refuses the dispatcher's settings.
func Load(path, home string) (Agent, error) { return reader{home: home}.load(path) }

func (r reader) load(path string) (Agent, error) {
	data, err := yamlfile.ReadBytes(path, path)
	if err != nil {
		return Agent{}, err
	}
	r.dir, err = filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Agent{}, err
	}
	return r.parse(data, path, Default())
}

// parse returns a with the file's settings.
func (r reader) parse(data []byte, name string, a Agent) (Agent, error) {
	a.Source, r.places = name, map[place]yamlfile.Node{}
	read := r.yaml
	if isMarkdown(name) {
		read = r.markdown
	}
	if err := read(&a, data, name); err != nil {
		return Agent{}, err
	}
	f := a.check()
	if f == nil {
		f = a.eachType(func(t Agent) *fault { return t.checkType(a) })
	}
	if f != nil {
		return Agent{}, r.locate(f)
	}
	return a, nil
}

func (r reader) yaml(a *Agent, data []byte, name string) error {
	root, err := yamlfile.Parse(data, name)
	if err != nil {
		return err
	}
	return r.agent(a, root)
}

type reader struct {
	dir, home string
	typeName  string // empty outside a subagent type
	places    map[place]yamlfile.Node
	// dispatched admits the dispatcher's settings.
	dispatched bool
	// remote is set for text that was written elsewhere, where ~ and relative paths meant something else.
	remote bool
}

type place struct{ typeName, key string }

func (r reader) locate(f *fault) error {
	if n, ok := r.places[place{f.typeName, f.key}]; ok {
		return n.Errorf("%s", f.problem)
	}
	return f
}

func (r reader) agent(a *Agent, n yamlfile.Node) error {
	// A later version's keys would only confuse the message.
	if version, ok := n.Peek("version"); ok {
		if err := checkVersion(version); err != nil {
			return err
		}
	}
	return r.mapping(a, n, "version", "runtime", "command", "role", "model", "instructions", "description",
		"tools", "allowed_tools", "disallowed_tools", "permission_mode", "max_budget_usd", "max_turns", "timeout",
		"workspace", "policy", "files", "env", "setup", "setup_hosts", "output_schema", "outputs", "verify", "max_attempts", "isolation",
		"mcp_servers", "subagents", "claude", "reviewer", "delegates", "repos", "daily_budget_usd", "commit_author", "pull_request")
}

// mapping sets the fields of n, each of which is spelt as one of keys or in camelCase.
func (r reader) mapping(a *Agent, n yamlfile.Node, keys ...string) error {
	entries, _ := n.Entries() // Fields reports the same faults, with the keys to use
	for _, entry := range entries {
		if key := SnakeCase(entry.Key()); key != entry.Key() && slices.Contains(keys, key) {
			keys = append(keys, entry.Key())
		}
	}
	fields, err := n.Fields(keys...)
	if err != nil {
		return err
	}
	for _, field := range fields {
		key := strings.TrimPrefix(SnakeCase(field.Key()), "allowed_")
		if first, ok := r.places[place{r.typeName, key}]; ok {
			return field.Errorf("duplicate of %s (%s); keep one", first.Key(), first.Source())
		}
		r.places[place{r.typeName, key}] = field
		if err := r.set(a, key, field); err != nil {
			return err
		}
	}
	return nil
}

// SnakeCase turns maxBudgetUsd and maxBudgetUSD into max_budget_usd.
func SnakeCase(key string) string {
	var out []byte
	for i := range len(key) {
		if i > 0 && 'A' <= key[i] && key[i] <= 'Z' && 'a' <= key[i-1] && key[i-1] <= 'z' {
			out = append(out, '_')
		}
		out = append(out, key[i])
	}
	return strings.ToLower(string(out))
}

func (r reader) set(a *Agent, key string, n yamlfile.Node) (err error) {
	switch key {
	case "version":
		err = checkVersion(n)
	case "runtime":
		a.Runtime, err = n.Choice(RuntimeClaude, RuntimeAPI, RuntimeACP, RuntimeCommand)
	case "command":
		a.Command, err = readScript(n)
	case "model":
		a.Model, err = n.Line()
	case "instructions":
		a.Instructions, err = n.Text()
	case "description":
		a.Description, err = n.Text()
	case "tools":
		a.Tools, err = readTools(n, false)
	case "disallowed_tools":
		a.DisallowedTools, err = readTools(n, true)
		if len(a.DisallowedTools) == 0 {
			a.DisallowedTools = nil
		}
	case "permission_mode":
		a.PermissionMode, err = n.Choice(ModeDefault, ModePlan)
	case "max_budget_usd":
		a.MaxBudgetUSD, err = readDollars(n)
	case "max_turns":
		a.MaxTurns, err = positive(n, n.Int)
	case "timeout":
		a.Timeout, err = n.Duration()
	case "workspace":
		a.Workspace, err = r.path(n)
	case "policy":
		a.Policy, err = r.policy(n)
	case "claude":
		a.Claude, err = r.path(n)
	case "files":
		a.Files, err = readList(n, r.file)
	case "env", "setup", "setup_hosts":
		err = r.setEnvironment(a, key, n)
	case "output_schema":
		a.OutputSchema, err = r.schema(n)
	case "outputs":
		a.Outputs, err = readList(n, readOutput)
	case "verify":
		a.Verify, err = readScript(n)
	case "max_attempts":
		a.MaxAttempts, err = positive(n, n.Int)
	case "isolation":
		if r.typeName == "" {
			return n.Errorf("only a subagent type has it; move it under subagents.types, or use permission_mode: plan")
		}
		a.Isolation, err = n.Choice(Shared, ReadOnly, Worktree)
	case "mcp_servers":
		a.MCPServers, err = r.servers(n)
	case "subagents":
		err = r.mapping(a, n, "max_depth", "max_parallel", "types")
	case "max_depth":
		a.Subagents.MaxDepth, err = n.Int()
		if a.Subagents.MaxDepth < 0 {
			err = n.Errorf("is negative; write 0 for no subagents, or more")
		}
	case "max_parallel":
		a.Subagents.MaxParallel, err = positive(n, n.Int)
	case "types":
		a.Subagents.Types, err = r.types(n)
	case "role", "reviewer", "delegates", "repos", "daily_budget_usd", "commit_author", "pull_request":
		err = r.setDispatch(a, key, n)
	default:
		err = n.Errorf("is no setting of an agent; remove it")
	}
	return err
}

func (r reader) types(n yamlfile.Node) (map[string]Agent, error) {
	entries, err := n.Entries()
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if r.typeName != "" {
		return nil, n.Errorf("a subagent has its parent's; set it on the parent instead")
	}
	types := map[string]Agent{}
	for _, entry := range entries {
		r.typeName = entry.Key()
		if !isName(r.typeName) {
			return nil, entry.Errorf("cannot name a type; %s", nameRule)
		}
		var t Agent
		if err := r.agent(&t, entry); err != nil {
			return nil, err
		}
		// A type's zero inherits, so a written zero is kept as the loss of the tool.
		if _, written := r.places[place{r.typeName, "max_depth"}]; written && t.Subagents.MaxDepth == 0 {
			t.DisallowedTools = append(t.DisallowedTools, agentTool)
		}
		types[r.typeName] = t
	}
	return types, nil
}
