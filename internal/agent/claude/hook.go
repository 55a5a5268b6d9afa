package claude

import "encoding/json"

// readHook has the CLI call back after each Read, whose result does not pass through the host.
const readHook = `{"PostToolUse": [{"matcher": "Read", "hookCallbackIds": ["read"]}]}`

type hookOutput struct {
	Specific struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext,omitempty"`
	} `json:"hookSpecificOutput"`
}

func (c *Client) afterRead(input json.RawMessage) (out hookOutput, err error) {
	var in struct {
		Input json.RawMessage `json:"tool_input"`
	}
	if err := json.Unmarshal(input, &in); err != nil {
		return out, err
	}
	out.Specific.Event, out.Specific.Context = "PostToolUse", c.host.Context(Call{Tool: "Read", Input: in.Input})
	return out, nil
}
