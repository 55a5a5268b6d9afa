package mcpserver

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
)

const commandSchema = `
	"command": {"type": "string", "description": "A bash script of at most 100 KiB"},
	"cwd": {"type": "string", "description": "The folder to start in. It does not change what may be written."},`

func inputSchema(required, properties string) json.RawMessage {
	return json.RawMessage(`{"type": "object", "additionalProperties": false, "required": ["` + required + `"], "properties": {` + properties + `}}`)
}

func runTool(output *jsonschema.Schema) *mcp.Tool {
	return &mcp.Tool{
		Name: "run",
		Description: "Run a bash command in a fresh sandbox, with empty input, if the user's policy permits it. The result says what was denied or blocked, and why. " +
			"Files in the workspace and /tmp persist; the directory, variables and background processes do not. A server is reachable for as long as its own call runs. " +
			"Past 30,000 characters, or 7,000 if it fails, you get the output's head and tail.",
		InputSchema: inputSchema("command", commandSchema+tools.AccessSchema+`,
			"timeout": {"type": "number", "description": "In milliseconds: 600000 by default. The policy's limit still holds."}`),
		OutputSchema: output,
	}
}

func checkTool(output *jsonschema.Schema) *mcp.Tool {
	return &mcp.Tool{
		Name:         "check",
		Description:  "Say whether the policy would allow a bash command, ask a person about it or deny it, and by which rule. Nothing runs, and nobody is asked.",
		InputSchema:  inputSchema("command", commandSchema+tools.NeedsSchema),
		OutputSchema: output,
		Annotations:  &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

func agentTool(output *jsonschema.Schema) *mcp.Tool {
	return &mcp.Tool{
		Name: "agent",
		Description: "Hand a task to a confined agent, which works in this workspace under the same policy and sees nothing of this conversation. " +
			"The report keeps apart what changed, what remit verified, and what the agent merely said.",
		InputSchema: inputSchema("prompt", `
			"prompt": {"type": "string", "description": "The whole task, in at most 1 MiB"},
			"settings": {"type": "object", "description": "These can only take away from the agent that the user configured", "properties": {
				"tools": {"type": "array", "items": {"type": "string"}, "description": "The only tools, such as Read, Grep and Bash"},
				"disallowed_tools": {"type": "array", "items": {"type": "string"}},
				"permission_mode": {"type": "string", "enum": ["plan"], "description": "Nothing may change"},
				"max_budget_usd": {"type": "number"},
				"max_turns": {"type": "integer"},
				"timeout": {"type": "string", "description": "Such as 10m"},
				"workspace": {"type": "string", "description": "A folder within the workspace, the only one that it may write"},
				"subagents": {"type": "object", "properties": {"max_depth": {"type": "integer"}, "max_parallel": {"type": "integer"}}},
				"output_schema": {"type": "object", "description": "A JSON schema that the report's output must fit"}}}`),
		OutputSchema: output,
	}
}

type schemas struct{ run, check, agent *jsonschema.Schema }

func outputSchemas() (s schemas, err error) {
	objects := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "object"}}
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]*agent.Report]():  objects, // A schema cannot be inferred for a type that holds itself.
		reflect.TypeFor[[]*record.Record](): objects,
		// An empty schema would be written as true, which some clients refuse.
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON value"},
	}}
	var errs [3]error
	s.run, errs[0] = jsonschema.For[runResult](options)
	s.check, errs[1] = jsonschema.For[record.Decision](options)
	s.agent, errs[2] = jsonschema.For[agent.Report](options)
	return s, errors.Join(errs[:]...)
}
