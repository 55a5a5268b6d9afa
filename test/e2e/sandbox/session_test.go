//go:build linux

package sandbox

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/test/e2e"
)

func init() {
	// greet ADDRESS TEXT serves TEXT over HTTP until its input ends.
	e2e.Probes["greet"] = func(args []string) error {
		listener, err := net.Listen("tcp", args[0])
		if err != nil {
			return err
		}
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, args[1]) })) //nolint:errcheck // It ends with the probe.
		fmt.Println("ready")
		_, _ = fmt.Scanln()
		return nil
	}
}

// greet starts a server under remit run with flags. It lasts until the test ends.
func (f *fixture) greet(address, text string, flags ...string) *e2e.LiveRun {
	run := f.StartLive(append(append([]string{"run"}, flags...), "--", "probe", "greet", address, text)...)
	f.Cleanup(func() {
		run.Stdin.Close()
		_ = run.Wait() // The test may have ended it.
	})
	return run
}

// freePort returns a port on which the host does not listen.
func (f *fixture) freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.Check(err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// curl tries for a moment, as a port is offered just after its server listens.
func curl(port string) string {
	return "curl -sS --retry 5 --retry-connrefused --retry-delay 1 localhost:" + port
}

func (f *fixture) sessionFolders() []string {
	dirs, err := filepath.Glob(f.Home + "/.cache/remit/sessions-v1/*")
	f.Check(err)
	return dirs
}

func TestSessionKeepsItsTmp(t *testing.T) {
	f := newFixture(t)
	f.JustWorks(`echo kept > /tmp/note; printf '#!/bin/sh\necho built\n' > /tmp/tool; chmod +x /tmp/tool; chmod 0 /tmp`)
	f.WantLast("succeeded 0")
	f.JustWorks("cat /tmp/note; /tmp/tool", "kept", "built")
	f.WantSaid(f.Remit("run", "--session", "other", "--", "test", "-e", "/tmp/note"), 1)
	f.WantSaid(f.Remit("run", "--workspace", f.Outside, "--session", "other", "--", "touch", "/tmp/there"), 0)
	f.WantSaid(f.Remit("run", "--session", "other", "--", "test", "-e", "/tmp/there"), 1)

	// The next session to begin removes those that have ended.
	long := time.Now().Add(-9 * time.Hour)
	for _, dir := range f.sessionFolders() {
		f.Check(os.Chtimes(dir+"/runs", long, long))
	}
	f.Succeed("run", "--session", "new", "--", "true")
	if left := f.sessionFolders(); len(left) != 1 {
		t.Errorf("the sessions' folders are %q", left)
	}
}

func TestSessionTmpAroundTheHostsTmp(t *testing.T) {
	f := newFixture(t)
	f.Workspace = t.TempDir()
	other := e2e.Must(os.MkdirTemp("/tmp", "remit-other-"))(f) //nolint:usetesting // It must lie directly in /tmp.
	defer os.RemoveAll(other)
	f.JustWorks("echo kept > /tmp/note; touch a")
	first := f.RunToPause("pause")

	// The first could rename the mount point of a folder that it does not have itself.
	f.Succeed("allow", "--write", other)
	f.WantSaid(f.Remit("run", "-c", "touch "+other+"/b; cat /tmp/note"), 1, "had a new /tmp", "a running command")
	first.Finish()
	f.JustWorks("cat /tmp/note; rm a "+other+"/b", "kept")
	f.Unconfined("remit revoke $(remit approvals | cut -d' ' -f1)")
	f.JustWorks("test ! -e " + other)
}

func TestSessionSharesItsServers(t *testing.T) {
	f := newFixture(t)
	port, six := f.freePort(), f.freePort()
	server := f.greet("127.0.0.1:"+port, "first")
	f.JustWorks(curl(port), "first")
	f.WantSaid(f.Remit("run", "--session", "other", "--", "curl", "-s", "localhost:"+port), 7)
	if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
		conn.Close()
		t.Error("the host reaches the server")
	}
	f.greet(":"+six, "everywhere")
	f.JustWorks(curl(six), "everywhere")

	// A killed remit withdraws nothing, and its port serves again all the same.
	f.Check(server.Process.Kill())
	_ = server.Wait() // It was killed.
	f.WantSaid(f.Remit("run", "--", "curl", "-s", "localhost:"+port), 7)
	f.greet("127.0.0.1:"+port, "second")
	f.JustWorks(curl(port), "second")
}

func TestListedPortBeatsTheSessions(t *testing.T) {
	f := newFixture(t)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the host's") }))
	defer host.Close()
	address := host.Listener.Addr().String()
	_, port, _ := strings.Cut(address, ":")
	f.greet(address, "the session's")
	f.JustWorks("until curl -s localhost:"+port+"; do sleep 0.05; done", "the session's")
	f.Policy("version: 1\nsandbox: {hosts: [%q]}", address)
	f.JustWorks(curl(port), "the host's")
}

func TestWiderRunsShareNothing(t *testing.T) {
	for name, c := range map[string]struct{ policy, why string }{
		"approved":   {`rules: [{run: "sh *", decision: ask}, {run: "probe *", decision: ask}]`, "an approval"},
		"with needs": {`rules: [{run: ["sh *", "probe *", "echo *", "cat *", "curl *"], decision: allow, needs: {hosts: [a.example.test]}}]`, "its rule"},
		"secret":     {`sandbox: {hosts: [a.example.test], http: [{host: a.example.test, secret: {env: TOKEN}}]}`, "a secret"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Env = append(f.Env, "TOKEN=a-long-enough-secret")
			f.Write(f.Outside+"/yes", `echo '{"decision": "approve"}'`)
			f.Write(f.Outside+"/wider.yaml", "version: 1\napprovals: {command: [/bin/sh, "+f.Outside+"/yes]}\n"+c.policy)
			wider := []string{"--policy", f.Outside + "/wider.yaml"}
			plain, own := f.freePort(), f.freePort()
			f.greet("127.0.0.1:"+plain, "plain")
			f.JustWorks("echo planted > /tmp/note; "+curl(plain), "plain")

			script := "echo own > /tmp/own; cat /tmp/note || curl -s localhost:" + plain
			f.WantSaid(f.Remit(append(append([]string{"run"}, wider...), "--", "sh", "-c", script)...), 7, "had a new /tmp", c.why)
			f.greet("127.0.0.1:"+own, "own", wider...)
			f.WantSaid(f.Remit("run", "-c", "cat /tmp/own || curl -s localhost:"+own), 7)
		})
	}
}

func TestSessionSharesSocketsInTmp(t *testing.T) {
	f := newFixture(t)
	server := f.StartLive("run", "--", "probe", "echo-server", "unix", "/tmp/socket")
	f.JustWorks("probe talk unix /tmp/socket 1")
	f.Check(server.Stdin.Close())
	server.WantEnd(0)
}
