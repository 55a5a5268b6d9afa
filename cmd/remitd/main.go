// Remitd keeps a queue of tasks and runs them as sandboxed agents. It also
// serves remit mcp and a traced remit agent, which need no daemon.
package main

import (
	"context"
	"os"

	"github.com/remit/remit/internal/agent/otlp"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/cli"
	"github.com/remit/remit/internal/daemon"
	"github.com/remit/remit/internal/integrate/mcpserver"
)

func main() {
	if status, handled := tools.Main(os.Args[1:]); handled {
		os.Exit(status)
	}
	if len(os.Args) > 1 && os.Args[1] == "mcp" {
		os.Exit(cli.ServeMCP(os.Args[2:], serveMCP))
	}
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		os.Exit(cli.RunAgent(os.Args[2:], otlp.Start))
	}
	os.Exit(daemon.Main(os.Args[1:]))
}

func serveMCP(ctx context.Context, config cli.MCPConfig) error {
	return mcpserver.Serve(ctx, mcpserver.Config(config), os.Stdin, os.Stdout)
}
