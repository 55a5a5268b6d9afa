// Package definition says what an agent is: its runtime, persona, tools and limits.
//
// Call [Load] for an agent file, or start from [Default], and apply flags with
// [Agent.With]. [Agent.Child] derives a subagent's definition.
// The dispatcher reads its agents with [ParseDispatched], and derives a task's
// definition with [Agent.Narrow].
package definition

import (
	"encoding/json"
	"time"
)

// The values of [Agent.Runtime].
const (
	RuntimeClaude  = "claude"
	RuntimeCommand = "command"
	RuntimeAPI     = "api"
	RuntimeACP     = "acp"
)

// The values of [Agent.PermissionMode].
const (
	ModeDefault = "default"
	ModePlan    = "plan"
)

// The values of [Agent.Isolation].
const (
	Shared   = "shared"
	ReadOnly = "read-only"
	Worktree = "worktree"
)

// The values of [Agent.Role].
const (
	RoleCoder     = "coder"
	RoleReviewer  = "reviewer"
	RoleWorker    = "worker"
	RoleConductor = "conductor"
)

// FromFlags is the [Agent.Source] of an agent that has no file.
const FromFlags = "flags"

// An Agent is a definition. Its paths on the host are absolute. A turn
// limit or timeout of zero is none.
type Agent struct {
	Runtime      string
	Command      string // the script of RuntimeCommand or RuntimeACP
	Model        string
	Instructions string
	Description  string

	// Tools is nil for all tools and empty for none. Ask [Agent.Permits].
	Tools           []string
	DisallowedTools []string
	PermissionMode  string

	MaxBudgetUSD Dollars // ask [Agent.Budget]
	MaxTurns     int
	Timeout      time.Duration

	Workspace string
	Policy    string // a path or a pinned URL
	Files     []File
	Env       []string // NAME=value
	// Setup is a script that runs before the agent and before each verification, and may also reach SetupHosts.
	Setup      string
	SetupHosts []string

	OutputSchema json.RawMessage
	Outputs      []string // relative to the output folder, with slashes
	Verify       string
	MaxAttempts  int

	Isolation  string // empty except in a subagent
	MCPServers []Server
	Subagents  Subagents

	// These are the dispatcher's, and empty in a subagent.
	Name           string // no key of the file; if it is set, Source names no file
	Role           string
	Reviewer       string
	Delegates      []string
	Repos          []string // paths and git URLs
	DailyBudgetUSD float64
	CommitAuthor   string // Name <email>
	PullRequest    bool

	Claude string // the CLI's path, which beats $REMIT_CLAUDE and PATH
	Source string // the file's name, or FromFlags
	// RepositoryFile is set for a subagent type that the workspace defines. Its text is not the user's.
	RepositoryFile string
	// LeftOut names what a Markdown file asks for that remit does not do.
	LeftOut []string
}

// A File is placed in the sandbox. Dest starts with /tmp/, or else is relative
// to the sandbox's home.
type File struct{ Src, Dest string }

// A Server is an MCP server: a program that speaks on its standard input and output, or a URL.
type Server struct {
	Name string
	Argv []string
	Env  []string // NAME=value
	// Hosts, and the variables of remit's environment that Secrets names, are for this program alone.
	Hosts, Secrets []string

	URL string
	// Headers are NAME=value. A ${VARIABLE} in a value is one of remit's environment.
	Headers []string
}

// Subagents limits the agents that an agent starts.
type Subagents struct {
	MaxDepth    int // zero turns subagents off
	MaxParallel int
	// Types hold only what their authors set. Use [Agent.Child].
	Types map[string]Agent
}

// Default returns the agent of an empty file.
func Default() Agent {
	return Agent{
		Runtime:        RuntimeClaude,
		PermissionMode: ModeDefault,
		Role:           RoleCoder,
		MaxAttempts:    1,
		Subagents:      Subagents{MaxDepth: 1, MaxParallel: 4},
		Source:         FromFlags,
	}
}
