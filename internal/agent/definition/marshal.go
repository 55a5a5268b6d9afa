package definition

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// MarshalJSON returns the canonical agent file, without its defaults, from
// which [ParseDispatched] reads the same agent. Name and Source are no part of it.
func (a Agent) MarshalJSON() ([]byte, error) {
	file := a.written(Default())
	file.Version = 1
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	// The reader parses YAML, which refuses or folds some characters that JSON leaves bare.
	var out []byte
	for _, r := range string(data) {
		if unicode.IsPrint(r) || r > 0xffff {
			out = append(out, string(r)...)
		} else {
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return out, nil
}

// Redacted returns a with what may be secret hidden: the values of variables and headers, and all of a URL but its host.
func (a Agent) Redacted() Agent {
	hide := func(env []string) (hidden []string) {
		for _, variable := range env {
			name, _, _ := strings.Cut(variable, "=")
			hidden = append(hidden, name+"=[hidden]")
		}
		return hidden
	}
	a.Env, a.MCPServers = hide(a.Env), slices.Clone(a.MCPServers)
	for i, server := range a.MCPServers {
		server.Env, server.Headers = hide(server.Env), hide(server.Headers)
		if u, err := url.Parse(server.URL); err == nil && u.Host != "" {
			server.URL = u.Scheme + "://" + u.Host + "/[hidden]"
		}
		a.MCPServers[i] = server
	}
	return a
}

type writtenAgent struct {
	Version         int                    `json:"version,omitzero"`
	Description     string                 `json:"description,omitzero"`
	Role            string                 `json:"role,omitzero"`
	Runtime         string                 `json:"runtime,omitzero"`
	Command         string                 `json:"command,omitzero"`
	Claude          string                 `json:"claude,omitzero"`
	Model           string                 `json:"model,omitzero"`
	Instructions    string                 `json:"instructions,omitzero"`
	Tools           []string               `json:"tools,omitzero"` // an empty list means none
	DisallowedTools []string               `json:"disallowed_tools,omitempty"`
	PermissionMode  string                 `json:"permission_mode,omitzero"`
	MaxBudgetUSD    Dollars                `json:"max_budget_usd,omitzero"`
	DailyBudgetUSD  float64                `json:"daily_budget_usd,omitzero"`
	MaxTurns        int                    `json:"max_turns,omitzero"`
	Timeout         string                 `json:"timeout,omitzero"`
	Workspace       string                 `json:"workspace,omitzero"`
	Policy          string                 `json:"policy,omitzero"`
	Files           []writtenFile          `json:"files,omitempty"`
	Env             ordered[string]        `json:"env,omitempty"`
	Setup           string                 `json:"setup,omitzero"`
	SetupHosts      []string               `json:"setup_hosts,omitempty"`
	OutputSchema    json.RawMessage        `json:"output_schema,omitempty"`
	Outputs         []string               `json:"outputs,omitempty"`
	Verify          string                 `json:"verify,omitzero"`
	MaxAttempts     int                    `json:"max_attempts,omitzero"`
	Isolation       string                 `json:"isolation,omitzero"`
	MCPServers      ordered[writtenServer] `json:"mcp_servers,omitempty"`
	Subagents       writtenSubagents       `json:"subagents,omitzero"`
	CommitAuthor    string                 `json:"commit_author,omitzero"`
	PullRequest     bool                   `json:"pull_request,omitzero"`
	Reviewer        string                 `json:"reviewer,omitzero"`
	Delegates       []string               `json:"delegates,omitempty"`
	Repos           []string               `json:"repos,omitempty"`
}

type writtenFile struct {
	Src  string `json:"src"`
	Dest string `json:"dest"`
}

type writtenServer struct {
	Command string          `json:"command,omitzero"`
	Args    []string        `json:"args,omitempty"`
	Env     ordered[string] `json:"env,omitempty"`
	Hosts   []string        `json:"hosts,omitempty"`
	Secrets []string        `json:"secrets,omitempty"`
	URL     string          `json:"url,omitzero"`
	Headers ordered[string] `json:"headers,omitempty"`
}

type writtenSubagents struct {
	MaxDepth    *int                    `json:"max_depth,omitzero"`
	MaxParallel int                     `json:"max_parallel,omitzero"`
	Types       map[string]writtenAgent `json:"types,omitempty"`
}

// written leaves out what a has in common with base, from which a reader starts.
func (a Agent) written(base Agent) writtenAgent {
	w := writtenAgent{
		Description: a.Description, Role: unless(a.Role, base.Role), Runtime: unless(a.Runtime, base.Runtime),
		Command: a.Command, Claude: a.Claude, Model: a.Model, Instructions: a.Instructions,
		Tools: a.Tools, DisallowedTools: a.DisallowedTools, PermissionMode: unless(a.PermissionMode, base.PermissionMode),
		MaxBudgetUSD: a.MaxBudgetUSD, DailyBudgetUSD: a.DailyBudgetUSD, MaxTurns: a.MaxTurns,
		Env: writtenPairs(a.Env), Setup: a.Setup, SetupHosts: a.SetupHosts,
		Workspace: a.Workspace, Policy: a.Policy, OutputSchema: a.OutputSchema, Outputs: a.Outputs,
		Verify: a.Verify, MaxAttempts: unless(a.MaxAttempts, base.MaxAttempts), Isolation: a.Isolation,
		Subagents: a.Subagents.written(base.Subagents), CommitAuthor: a.CommitAuthor, Reviewer: a.Reviewer, Delegates: a.Delegates, Repos: a.Repos,
		PullRequest: a.PullRequest,
	}
	if a.Timeout != 0 {
		w.Timeout = a.Timeout.String()
	}
	for _, f := range a.Files {
		if !strings.HasPrefix(f.Dest, "/") {
			f.Dest = "~/" + f.Dest
		}
		w.Files = append(w.Files, writtenFile(f))
	}
	for _, s := range a.MCPServers {
		w.MCPServers = append(w.MCPServers, member[writtenServer]{s.Name, s.written()})
	}
	return w
}

func (s Subagents) written(base Subagents) writtenSubagents {
	w := writtenSubagents{MaxParallel: unless(s.MaxParallel, base.MaxParallel)}
	if s.MaxDepth != base.MaxDepth {
		w.MaxDepth = &s.MaxDepth
	}
	if len(s.Types) > 0 {
		w.Types = map[string]writtenAgent{}
	}
	for name, t := range s.Types {
		w.Types[name] = t.written(Agent{})
	}
	return w
}

func (s Server) written() writtenServer {
	w := writtenServer{Env: writtenPairs(s.Env), Hosts: s.Hosts, Secrets: s.Secrets, URL: s.URL, Headers: writtenPairs(s.Headers)}
	if len(s.Argv) > 0 {
		w.Command, w.Args = s.Argv[0], s.Argv[1:]
	}
	return w
}

func writtenPairs(pairs []string) (w ordered[string]) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		w = append(w, member[string]{name, value})
	}
	return w
}

// unless returns value, or the zero value in place of the usual one.
func unless[T comparable](value, usual T) (zero T) {
	if value == usual {
		return zero
	}
	return value
}

// An ordered is a JSON object whose keys keep their order.
type ordered[T any] []member[T]

type member[T any] struct {
	key   string
	value T
}

func (o ordered[T]) MarshalJSON() ([]byte, error) {
	var members []string
	for _, m := range o {
		data, err := json.Marshal(map[string]T{m.key: m.value})
		if err != nil {
			return nil, err
		}
		members = append(members, string(data[1:len(data)-1]))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
