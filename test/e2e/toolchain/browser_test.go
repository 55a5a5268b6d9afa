//go:build linux

package toolchain

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

func TestChromiumDrivesTheLastCommandsServer(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/dev.js", `require("http").createServer((req, res) => {
		res.setHeader("content-type", "text/html");
		res.end(req.url == "/sum" ? "42" : "<p id=p></p><script>r = new XMLHttpRequest(); r.open('GET', '/sum', false); r.send(); p.textContent = 'sum ' + r.responseText</script>");
	}).listen(5173, "localhost", () => console.log("ready"));
	process.stdin.on("end", process.exit).resume();`)
	server := f.StartLive("run", "--", "node", "dev.js")
	out := f.Remit("run", "--", "chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom", "http://localhost:5173/")
	f.WantSaid(out, 0, `<p id="p">sum 42</p>`)
	for _, b := range f.Last().Blocked {
		// Chromium also tries its maker's hosts, and those are blocks like any other.
		if b.Kind != record.Network || b.Need == "" || strings.Contains(b.Target, "5173") {
			t.Errorf("blocked %+v", b)
		}
	}
	f.Check(server.Stdin.Close())
	server.WantEnd(0)
}
