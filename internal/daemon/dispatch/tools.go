package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
)

// A Tool is a part of the API for models, in an agent's session or over MCP.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	ReadOnly          bool
	// Call returns a JSON object.
	Call func(ctx context.Context, input json.RawMessage) (json.RawMessage, error)
}

// maxToolResult bounds what a running agent is told in one result, in bytes.
const maxToolResult = 100_000

const idSchema = `"id": {"type": "string", "description": "The task's ID. A running agent may leave it out for its own."}`

const keySchema = `"key": {"type": "string", "description": "Names the matter, such as a failing test, in the same words each time. While a task with this key is open, that one is returned and none is made."}`

type byID struct {
	ID string `json:"id"`
}

// Tools returns the tools that act for c.
func (d *Dispatcher) Tools(c Caller) []Tool {
	return slices.Concat(d.taskTools(c), d.inspectionTools(c), d.projectTools(c))
}

func (d *Dispatcher) taskTools(c Caller) []Tool {
	return []Tool{
		tool("create_task", "File a task. It runs later, in a session of its own that sees only its prompt. A running agent's task becomes the parent, and pays for it.",
			`"prompt"`, `"title": {"type": "string"}, "prompt": {"type": "string", "description": "All that the agent needs to know"},
			"agent": {"type": "string", "description": "For a running agent: one of its delegates, or by default itself"},
			`+keySchema+`, "parent": {"type": "string"}, "priority": {"type": "integer", "description": "From 1, which runs first, to 4"},
			"settings": {"type": "object", "description": "Narrows the agent: tools, max_budget_usd, max_turns, timeout, workspace, permission_mode, subagents, output_schema"}`,
			func(ctx context.Context, n api.NewTask) (api.Task, error) { return d.Submit(ctx, c, n, c.keyOf(n)) }),
		readOnly(tool("get_task", "Read a task: its state, result, reviews, comments and children.", ``, idSchema,
			func(ctx context.Context, in byID) (api.TaskDetail, error) { return d.Task(ctx, c, in.ID) })),
		readOnly(tool("list_tasks", "List tasks, newest first. A running agent gets the children of its own task, or of one below it.",
			``, `"earlier": {"type": "boolean", "description": "For a running agent: in their place, the tasks of its schedule's earlier runs that are still open"}, "state": {"type": "string"}, "q": {"type": "string", "description": "Words to search for"}, "parent": {"type": "string"}, "cursor": {"type": "string", "description": "The next of the page before"}`,
			func(ctx context.Context, in struct {
				api.TaskFilter
				Earlier bool `json:"earlier"`
			}) (api.Tasks, error) {
				if !in.Earlier || c.run == nil {
					return d.Tasks(ctx, c, in.TaskFilter)
				}
				open, err := earlierOpenTasks(d.db.Read(ctx), c.run.task)
				return api.Tasks{Tasks: append([]api.Task{}, open...)}, err
			})),
		tool("update_task", "Change a task's title or priority, or cancel it. A running agent can cancel only the tasks below its own, and set none done.",
			``, idSchema+`, "title": {"type": "string"}, "priority": {"type": "integer"}, "state": {"type": "string", "enum": ["cancelled", "queued", "done"]}`,
			func(ctx context.Context, in struct {
				byID
				api.TaskChange
			}) (api.Task, error) {
				return d.Change(ctx, c, in.ID, in.TaskChange, "")
			}),
		tool("comment_task", "Comment on a task. People see it, and so does the task's next attempt.", `"text"`, idSchema+`, "text": {"type": "string"}`,
			func(ctx context.Context, in struct {
				byID
				api.NewComment
			}) (api.Comment, error) {
				return d.Comment(ctx, c, in.ID, in.NewComment, "")
			}),
	}
}

// keyOf keeps an agent's next attempt from filing the same task again.
func (c Caller) keyOf(request any) string {
	if c.run == nil {
		return ""
	}
	data, _ := json.Marshal(request) // It came from JSON.
	return digest(data)
}

func tool[In, Out any](name, description, required, properties string, call func(context.Context, In) (Out, error)) Tool {
	return Tool{
		Name: name, Description: description,
		Schema: json.RawMessage(`{"type": "object", "additionalProperties": false, "required": [` + required + `], "properties": {` + properties + `}}`),
		Call: func(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
			var in In
			decoder := json.NewDecoder(bytes.NewReader(input))
			decoder.DisallowUnknownFields()
			if len(input) > api.MaxBody {
				return nil, invalid("the input is over %d bytes: shorten it", api.MaxBody)
			} else if err := decoder.Decode(&in); err != nil && len(input) > 0 {
				return nil, invalid("the input does not fit the tool's schema: %.200v", err)
			}
			out, err := call(ctx, in)
			if err != nil {
				return nil, err
			}
			return json.Marshal(out)
		},
	}
}

func readOnly(t Tool) Tool {
	t.ReadOnly = true
	return t
}

// hostTools returns the tools as the run's agent gets them, under its own identity.
func (r *run) hostTools() (tools []agent.HostTool) {
	c := Caller{Name: fmt.Sprintf("agent %s in task %s", r.task.Agent, r.task.ID), run: r}
	offered := slices.Concat(r.d.taskTools(c), r.d.inspectionTools(c), []Tool{r.waitTool()})
	if r.def.Supervises() || len(r.def.Repos) > 0 {
		offered = append(offered, r.d.projectTools(c)...)
	}
	for _, t := range offered {
		if t.Name == "create_task" {
			t.Description += fmt.Sprintf(" You are %s, and your delegates are %q.", r.task.Agent, r.def.Delegates)
		}
		tools = append(tools, agent.HostTool{Name: t.Name, Description: t.Description, Schema: t.Schema, Call: func(ctx context.Context, input json.RawMessage) (string, bool) {
			out, err := t.Call(ctx, input)
			for isOutage(err) && ctx.Err() == nil {
				pause(ctx, scheduleTick) // The database is down.
				out, err = t.Call(ctx, input)
			}
			if err != nil {
				return "refused: " + err.Error(), true
			}
			return record.EscapeMarker(clip(string(out), maxToolResult)), false
		}})
	}
	return tools
}

func (r *run) waitTool() Tool {
	type advice struct {
		Next string `json:"next"`
	}
	return tool("wait_for_tasks", "Wait for the tasks and projects below yours, at no cost. Call it, then end your turn.", ``, ``,
		func(context.Context, struct{}) (advice, error) {
			r.asksToWait.Store(true)
			return advice{"End your turn now. You are woken when one of them ends or needs an answer."}, nil
		})
}
