package claude

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// TestedVersion is the release of the CLI that the tests drive.
const TestedVersion = "2.1.358"

const (
	hostServer = "remit"
	outputTool = "StructuredOutput"
	// withheldTool takes the calls of withheld tools, as an alias needs a target that is offered.
	withheldTool = "withheld"

	// Without this rule the CLI runs the calls that it deems safe unasked.
	settings = `{"permissions":{"ask":["*"]}}`
)

// Options describe a session. Give the same ones to [Args] and [Connect].
type Options struct {
	Model        string
	SystemPrompt string   // appended to the CLI's own; a resumed session keeps its first, a fork does not
	SessionID    string   // a UUID
	Resume       bool     // continue SessionID instead of starting it
	ForkOf       string   // a conversation's file, as the CLI sees it, from which SessionID starts
	Tools        []string // the built-ins to offer
	MaxTurns     int
	Schema       json.RawMessage // of the structured output
	HostTools    []Tool
	Servers      []Server // further ones, which [Args] does not need
	// Withheld names tools that are not offered. A call of one still reaches
	// [Host.Permit], so that the host can say why, and what to do instead.
	Withheld []string
}

// A Server is an MCP server, whose calls arrive only once the host has permitted them.
type Server struct {
	Name string
	MCP  *mcp.Server
}

func (o Options) serverNames() (names []string) {
	for _, server := range o.Servers {
		names = append(names, server.Name)
	}
	return names
}

// A Tool is run by the host. The CLI sees it on the MCP server "remit".
//
// A call by its Alias arrives too, although that name is not offered.
type Tool struct {
	Name        string
	Alias       string          // the built-in that it replaces, or ""
	Description string          // the CLI cuts it at 4,096 characters
	Schema      json.RawMessage // of the input; any object if empty
	Parallel    bool            // several calls may run at once
}

func (t Tool) wireName() string { return serverPrefix(hostServer) + t.Name }

// serverPrefix is how the CLI begins the names of a server's tools.
func serverPrefix(server string) string { return "mcp__" + server + "__" }

// Args returns the CLI's arguments, without the program's name.
func Args(o Options) []string {
	args := []string{
		"-p", "--verbose", "--include-partial-messages", "--input-format=stream-json", "--output-format=stream-json",
		"--permission-prompt-tool=stdio", "--permission-mode=default",
		"--setting-sources", "", "--settings", settings,
		"--strict-mcp-config", "--disable-slash-commands",
		"--tools", strings.Join(o.Tools, ","),
	}
	// A value joined to its flag cannot be taken for another flag.
	add := func(flag, value string) {
		if value != "" {
			args = append(args, flag+"="+value)
		}
	}
	add("--model", o.Model)
	add("--json-schema", string(o.Schema))
	if o.Resume {
		add("--resume", o.SessionID)
	} else {
		add("--session-id", o.SessionID)
	}
	if o.ForkOf != "" {
		// The first system prompt would name a folder that is gone.
		args = append(args, "--resume="+o.ForkOf, "--fork-session", "--system-prompt-snapshot=off")
	}
	if o.MaxTurns > 0 {
		add("--max-turns", strconv.Itoa(o.MaxTurns))
	}
	return args
}

// Env returns the variables that keep the CLI quiet and its state in configDir.
// The caller adds HOME, PATH, the model's address and a credential.
func Env(configDir string) []string {
	return []string{
		"CLAUDE_CONFIG_DIR=" + configDir,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_TELEMETRY=1",
		"DISABLE_ERROR_REPORTING=1",
		"DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1",
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
		"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1",
		"CLAUDE_CODE_MAX_RETRIES=3",
		"ENABLE_TOOL_SEARCH=false",
		// TodoWrite exists only with both of these.
		"CLAUDE_CODE_ENABLE_TODO_TOOLS=1",
		"CLAUDE_CODE_ENABLE_TASKS=0",
		// The host keeps the time limits. This is the longest delay that a JavaScript timer holds.
		"MCP_TOOL_TIMEOUT=2147483647",
		"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
		"CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT=0",
		"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS=0",
	}
}
