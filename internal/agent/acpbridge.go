package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/agent/toolserver"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// shellScript is the agent's $SHELL. It hands the script of a -c to the session, and is otherwise the real shell.
const shellScript = `#!/bin/sh
option=
for word; do
	case $option in -c | -lc) %s=$word exec %s tool shell; esac
	option=$word
done
exec bash "$@"
`

// sandbox gives the agent its ways to remit, and a folder in which its state lasts until a resume.
func (a *acpRuntime) sandbox(self string) gate.Setup {
	word, _, _ := strings.Cut(strings.TrimSpace(a.def.Command), " ")
	found, _ := exec.LookPath(word) // A script may start with any other word.
	program, _ := filepath.EvalSymlinks(found)
	if !filepath.IsAbs(program) || strings.Contains(word, "/") && !filepath.IsAbs(word) {
		program = self
	}
	setup := a.runtimeSetup(program)
	setup.Read = append(setup.Read, self)
	if filepath.IsAbs(found) {
		setup.Read = append(setup.Read, found)
	}
	shell, kept := path.Join(home.Dir, "shell/bash"), path.Join(home.Dir, configPath)
	setup.Files = append(slices.Clone(setup.Files), home.File{
		Path: shell, Data: fmt.Appendf(nil, shellScript, tools.ShellScript, safetext.Command([]string{self})), Executable: true,
	})
	// OpenCode is known to run every command through its $SHELL, so only its file tools would write.
	if filepath.Base(word) == "opencode" && a.mayEditFreely() {
		a.guest = &gate.Guest{Recorded: func(rec *record.Record) { a.recorded(context.WithoutCancel(a.ctx), rec) }}
		setup.Guest, setup.ReadOnly = a.guest, false
	}
	setup.Env = slices.Concat(setup.Env, a.openCodeEnv(shell), []string{
		"SHELL=" + shell, "GIT_OPTIONAL_LOCKS=0", "REMIT_MODEL=" + a.def.Model,
		"XDG_DATA_HOME=" + kept + "/data", "XDG_STATE_HOME=" + kept + "/state", "CODEX_HOME=" + kept, "CLAUDE_CONFIG_DIR=" + kept,
	})
	setup.Ports.Offer(tools.BridgePort, a.dialBridge)
	return setup
}

// mayEditFreely reports whether only the policy limits the agent's edits, and the sandbox can judge each one.
func (a *acpRuntime) mayEditFreely() bool {
	limited := slices.ContainsFunc(slices.Concat(a.def.Tools, a.def.DisallowedTools), func(entry string) bool {
		return strings.HasPrefix(entry, "Write(") || strings.HasPrefix(entry, "Edit(")
	})
	return a.permits("Write") && a.permits("Edit") && !limited && !a.setup.ReadOnly && a.gate.Policy.Sandbox.Reduced == ""
}

// recordEdits closes the record of what the agent's own file tools have changed.
func (a *acpRuntime) recordEdits() {
	if a.guest != nil {
		a.guest.RecordEdits()
	}
}

// reportBlockedWrites gives a record to each file that the agent's own process could not write, and that
// nothing else did. It may have said that it is done. Hidden files are left out, as agents keep their state there.
func (a *acpRuntime) reportBlockedWrites() {
	if a.process.Record == nil {
		return
	}
	for _, block := range a.process.Record.Blocked {
		name, inside := strings.CutPrefix(block.Target, a.gate.Workspace+"/")
		if block.Kind != record.Write || !inside || strings.Contains("/"+name, "/.") || a.hasChanged(name) {
			continue
		}
		write := action.Action{Argv: []string{"Write"}, Tool: &action.Tool{Name: "Write", Kind: "edit", Subject: block.Target}}
		rec, err := a.gate.Block(write, block)
		if err != nil {
			a.Warn(fmt.Errorf("cannot record a blocked write: %w", err))
			return
		}
		a.recorded(context.WithoutCancel(a.ctx), rec)
		a.ownWriteBlocked = true
	}
}

func (s *session) hasChanged(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.changing, func(rec *record.Record) bool {
		return slices.ContainsFunc(rec.Changes, func(c record.Change) bool { return c.Path == name })
	})
}

// openCodeEnv points OpenCode at the gateway, and takes away its tools that could only fail.
func (a *acpRuntime) openCodeEnv(shell string) []string {
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text) // A string always encodes.
		return quoted
	}
	model := cmp.Or(modelAliases[a.def.Model], a.def.Model)
	provider, name, named := strings.Cut(model, "/")
	if !named {
		family, _, _ := strings.Cut(model, "-")
		provider, name = cmp.Or(map[string]string{"gpt": "openai", "gemini": "google"}[family], "anthropic"), model
	}
	base := cmp.Or(map[string]string{"openai": "/openai", "google": "/google/v1beta"}[provider], "/v1")
	edit := "deny"
	if a.guest != nil {
		edit = "allow"
	}
	return []string{
		fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"model": %s, "shell": %s, "snapshot": false, "agent": {"title": {"disable": true}},
			"provider": {%s: {"options": {"baseURL": "http://127.0.0.1:%d%s"}, "models": {%s: {}}}}, "experimental": {"mcp_timeout": 2000000000},
			"permission": {"edit": %q, "webfetch": "deny", "task": "deny", "skill": "deny", "question": "deny", "external_directory": "allow"}}`,
			quote(provider+"/"+name), quote(shell), quote(provider), gatewayPort, base, quote(name), edit),
		"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	}
}

// mcpName is a tool's name on remit's server, which the agent puts its own prefix before.
func (t offeredTool) mcpName() string { return cmp.Or(t.Name, strings.TrimPrefix(t.Alias, "mcp__")) }

// dialBridge connects to remit's MCP server, which is also the other end of the agent's shell.
func (a *acpRuntime) dialBridge() (net.Conn, error) {
	var list []*mcp.Tool
	for _, t := range a.offered {
		list = append(list, &mcp.Tool{Name: t.mcpName(), Description: t.Description, InputSchema: t.Schema})
	}
	server := toolserver.New("remit", "", list, a.callMCP)
	if err := mcp.AddReceivingCustomMethod(server, tools.ShellMethod, a.runShell); err != nil {
		return nil, err
	}
	if !a.enterCall() {
		return nil, net.ErrClosed
	}
	near, far := net.Pipe()
	go func() {
		defer a.calls.Done()
		// The end of its input makes the SDK cancel the calls, where the end of its context would only wait for them.
		defer context.AfterFunc(a.ctx, func() { near.Close() })()
		_ = server.Run(context.WithoutCancel(a.ctx), &mcp.IOTransport{Reader: far, Writer: far}) // The agent learns of its end.
	}()
	return near, nil
}

func (a *acpRuntime) callMCP(ctx context.Context, call *mcp.CallToolParamsRaw) *mcp.CallToolResult {
	if i := slices.IndexFunc(a.offered, func(t offeredTool) bool { return t.mcpName() == call.Name }); i >= 0 {
		call.Name = a.offered[i].Alias
	}
	a.recordEdits()
	return toolserver.Text(a.callTool(ctx, a.offered, "", call.Name, call.Arguments))
}

func (a *acpRuntime) runShell(ctx context.Context, _ *mcp.ServerSession, params *tools.ShellParams) (*tools.ShellResult, error) {
	if params == nil {
		return nil, errors.New("the command is missing")
	}
	command, err := a.startCommand(ctx, params.Call)
	if err != nil {
		return &tools.ShellResult{Text: err.Error(), Status: record.ExitNotPermitted}, nil //nolint:nilerr // The model reads it.
	}
	<-command.Done()
	result, _ := command.Take()
	return &result, nil
}
