package claude

import "encoding/json"

// MaxContext is below the size at which the CLI puts a hook's text in a file, and shows only its start.
const MaxContext = 9500

// readHook has the CLI call back after each Read, whose result does not pass through the host.
const readHook = `{"PostToolUse": [{"matcher": "Read", "hookCallbackIds": ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"]}]}`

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
