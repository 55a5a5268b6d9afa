//go:build linux

package integrate

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"strings"

	"github.com/remit/remit/test/e2e"
)

// A rawMCP exchanges lines with a running remit mcp.
type rawMCP struct {
	*fixture
	cmd     *exec.Cmd
	in      io.WriteCloser
	replies *bufio.Reader
}

func (f *fixture) startRawMCP() rawMCP {
	f.Helper()
	cmd := f.Command("mcp")
	r := rawMCP{f, cmd, e2e.Must(cmd.StdinPipe())(f), bufio.NewReader(e2e.Must(cmd.StdoutPipe())(f))}
	f.Check(cmd.Start())
	r.exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`, `"name":"remit"`)
	r.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return r
}

func (r rawMCP) send(line string) {
	r.Helper()
	e2e.Must(io.WriteString(r.in, line+"\n"))(r)
}

func (r rawMCP) exchange(line, want string) {
	r.Helper()
	r.send(line)
	if reply := e2e.Must(r.replies.ReadString('\n'))(r); !json.Valid([]byte(reply)) || !strings.Contains(reply, want) {
		r.Fatalf("%.80q got %s, want %s", line, reply, want)
	}
}
