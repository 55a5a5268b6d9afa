package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const handshakeTimeout = 30 * time.Second

type hostRequest struct {
	Subtype      string            `json:"subtype"`
	Servers      []string          `json:"sdkMcpServers,omitempty"`
	Aliases      map[string]string `json:"toolAliases,omitempty"`
	SystemPrompt string            `json:"appendSystemPrompt,omitempty"`
	Hooks        json.RawMessage   `json:"hooks,omitempty"`
}

// A reply answers a control request, in either direction.
type reply struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

type replyLine struct {
	Type  string `json:"type"`
	Reply reply  `json:"response"`
}

func (c *Client) handshake() error {
	if err := c.options.check(); err != nil {
		return err
	}
	defer time.AfterFunc(handshakeTimeout, func() {
		c.end(violation("it gave no answer in %v", handshakeTimeout))
	}).Stop()

	// The system prompt goes here because an argument is public, and limited in size.
	start := hostRequest{
		Subtype: "initialize", SystemPrompt: c.options.SystemPrompt, Hooks: json.RawMessage(readHook),
		Servers: append([]string{hostServer}, c.options.serverNames()...), Aliases: map[string]string{},
	}
	for _, tool := range c.options.HostTools {
		if tool.Alias != "" {
			start.Aliases[tool.Alias] = tool.wireName()
		}
		// A call by the former name would otherwise reach the built-in.
		if tool.Alias == "Agent" {
			start.Aliases["Task"] = tool.wireName()
		}
	}
	for _, name := range c.options.Withheld {
		start.Aliases[name] = serverPrefix(hostServer) + withheldTool
	}
	if _, err := c.request(start); err != nil {
		return err
	}
	answer, err := c.request(hostRequest{Subtype: "get_settings"})
	if err != nil {
		return err
	}
	return checkSettings(answer)
}

func (c *Client) request(r hostRequest) (json.RawMessage, error) {
	c.send(struct {
		Type    string      `json:"type"`
		ID      string      `json:"request_id"`
		Request hostRequest `json:"request"`
	}{"control_request", r.Subtype, r})
	answer, err := await(c.ctx, c.replies)
	switch {
	case err != nil:
		return nil, err
	case answer.RequestID != r.Subtype:
		return nil, violation("it answered %.80q when asked %s", answer.RequestID, r.Subtype)
	case answer.Subtype != "success":
		return nil, violation("it rejected %s with %.200q", r.Subtype, answer.Error)
	}
	return answer.Response, nil
}

func (c *Client) receiveReply(raw []byte) error {
	var line replyLine
	if json.Unmarshal(raw, &line) != nil {
		return unreadable(raw)
	}
	select {
	case c.replies <- line.Reply:
		return nil
	default:
		return violation("it answered %.80q, which was not asked", line.Reply.RequestID)
	}
}

func (o Options) check() error {
	if o.Resume && o.SessionID == "" {
		return errors.New("cannot resume a session without its id")
	}
	if o.MaxTurns < 0 {
		return fmt.Errorf("the turn limit is %d: give a positive number", o.MaxTurns)
	}
	names := o.serverNames()
	for i, server := range names {
		if server == hostServer || !isServerName(server) || slices.Contains(names[:i], server) {
			return fmt.Errorf("cannot name an MCP server %q: use letters, digits and single _ or - between them, and a name that is not taken", server)
		}
	}
	return nil
}

// isServerName accepts names that the CLI leaves unchanged, and that cannot
// make one server's tools look like another's.
func isServerName(name string) bool {
	afterMark := true
	for _, r := range name {
		mark := r == '_' || r == '-'
		if !isAlphanumeric(r) && (!mark || afterMark) {
			return false
		}
		afterMark = mark
	}
	return !afterMark
}

// checkSettings is needed because the CLI silently drops invalid
// settings, and merges in an administrator's whatever its flags say.
func checkSettings(answer json.RawMessage) error {
	var got struct {
		Effective struct {
			Permissions struct{ Ask, Allow []string }
			Hooks       map[string][]json.RawMessage
			OnlyManaged bool `json:"allowManagedPermissionRulesOnly"`
		}
		Sources []struct {
			Source   string
			Settings map[string]json.RawMessage
		}
		Errors []struct{ Message string }
	}
	if json.Unmarshal(answer, &got) != nil {
		return unreadable(answer)
	}
	if len(got.Errors) > 0 {
		return violation("it reports an error in its settings, %.200q", got.Errors[0].Message)
	}
	for _, s := range got.Sources {
		if s.Source != "flagSettings" && s.Source != "policySettings" && len(s.Settings) > 0 {
			return violation("it loaded %.80q, which it was told to ignore", s.Source)
		}
	}
	effective := got.Effective
	if !slices.Contains(effective.Permissions.Ask, "*") {
		return violation("the setting that makes it ask before every tool call did not take effect")
	}
	managed := func(what string) error {
		return fmt.Errorf("refusing this Claude Code CLI: its managed settings %s, which could bypass the policy; ask their administrator to remove that", what)
	}
	for _, event := range slices.Sorted(maps.Keys(effective.Hooks)) {
		if len(effective.Hooks[event]) > 0 {
			return managed(fmt.Sprintf("add a %.80q hook", event))
		}
	}
	if allowed := effective.Permissions.Allow; len(allowed) > 0 {
		return managed(fmt.Sprintf("allow %.80q", allowed[0]))
	}
	if effective.OnlyManaged {
		return managed("set allowManagedPermissionRulesOnly")
	}
	return nil
}
