//go:build linux

package sandbox

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// wantNote wants remit's first line to hold cause, and returns its one next step.
func (f *fixture) wantNote(out e2e.Output, cause string) (step string) {
	f.Helper()
	lines := regexp.MustCompile(`(?m)^remit: (.*)`).FindAllStringSubmatch(out.Stderr, -1)
	steps := regexp.MustCompile(`(?m)^remit: next: (.*)`).FindAllStringSubmatch(out.Stderr, -1)
	if len(steps) != 1 || !strings.Contains(lines[0][1], cause) {
		f.Fatalf("want %q first and one next step, got status %d and\n%s", cause, out.Status, out.Stderr)
	}
	return steps[0][1]
}

// paste runs the command line that ends step, from a folder that is not the workspace.
func (f *fixture) paste(step string) e2e.Output {
	f.Helper()
	_, line, _ := strings.Cut(step, ": ")
	shell := exec.CommandContext(f.Context(), "bash", "-c", line)
	shell.Dir, shell.Env = f.Outside, f.Env
	return f.OutputOf(shell)
}

// inSubfolder runs a script in a folder of a repository, which advice must find its way back to.
func (f *fixture) inSubfolder(script string) e2e.Output {
	f.Helper()
	f.Unconfined("git init -q; mkdir -p 'sub folder'")
	cmd := f.Command("run", "-c", script)
	cmd.Dir += "/sub folder"
	return f.OutputOf(cmd)
}

func (f *fixture) serveDone(address string) string {
	listener, err := net.Listen("tcp", address)
	f.Check(err)
	f.Cleanup(func() { listener.Close() })
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "done") })) //nolint:errcheck // It ends with the test.
	return listener.Addr().String()
}

// Each script prints "done" once it has what it lacked.
func TestPastedAdviceWorks(t *testing.T) {
	for name, prepare := range map[string]func(f *fixture) (script, cause string){
		"host": func(f *fixture) (string, string) {
			address := f.serveDone("127.0.0.1:0")
			return "curl -s " + address, "blocked network " + address
		},
		"write": func(f *fixture) (string, string) {
			return "touch ../../outside/a && echo done", "blocked write " + f.Outside
		},
		"read": func(f *fixture) (string, string) {
			f.Write(f.Home+"/data/a", "done")
			return "cat ~/data/a", "blocked read " + f.Home + "/data/a"
		},
		"dotenv": func(f *fixture) (string, string) {
			f.Write(f.Workspace+"/.env", "done")
			return "cat ../.env; true", "blocked read " + f.Workspace + "/.env"
		},
		"masked folder": func(f *fixture) (string, string) {
			f.Write(f.Home+"/sibling/src/a", "")
			return "cd ~/sibling/src && test -e a && echo done", f.Home + "/sibling/src exists, but not in the sandbox"
		},
		"the host's /tmp": func(f *fixture) (string, string) {
			file := e2e.Must(os.CreateTemp("/tmp", "remit-note-"))(f)
			f.Cleanup(func() { os.Remove(file.Name()) })
			f.Check(file.Close())
			return "test -e " + file.Name() + " && echo done", "is in the host's /tmp"
		},
		"variable in a file": func(f *fixture) (string, string) {
			f.Env = append(f.Env, "DATABASE_URL=done", "UNRELATED=1")
			f.Write(f.Workspace+"/check.sh", `echo "${DATABASE_URL:?}"`)
			return "sh ../check.sh", "DATABASE_URL is set outside, but not in the sandbox, and check.sh names it"
		},
		"variable on success": func(f *fixture) (string, string) {
			f.Env = append(f.Env, "STAGE=done")
			return "echo $STAGE", "STAGE is set outside"
		},
		"home write": func(f *fixture) (string, string) {
			return "test -e ~/.tool || mkdir ~/.tool; echo done | tee ~/.tool/state", f.Home + "/.tool/state is not kept"
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			script, cause := prepare(f)
			out := f.paste(f.wantNote(f.inSubfolder(script), cause))
			f.WantSaid(out, 0, "done")
			if rec := f.Last(); len(rec.Blocked)+len(rec.Differences) > 0 || rec.Action.Cwd != f.Workspace+"/sub folder" {
				t.Errorf("in %s there is still a note:\n%s", rec.Action.Cwd, out.Stderr)
			}
		})
	}
}

func TestAdviceOnAFileOfAnEarlierHome(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/login", "mkdir -p ~/.tool; echo done > ~/.tool/login")
	f.Write(f.Workspace+"/use", "cat ~/.tool/login")
	f.JustWorks("sh login")
	writer := f.Last().ID
	step := f.wantNote(f.inSubfolder("sh ../use"), "/.tool/login was written by run "+writer)
	f.WantSaid(f.paste(step), 0, "access grant")
	f.JustWorks("sh login")
	f.JustWorks("sh use", "done")
}

func TestAdviceOnARepositoryAboveTheWorkspace(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q ~/repository; mkdir ~/repository/part")
	f.Workspace = f.Home + "/repository/part"
	out := f.Remit("run", "--workspace", ".", "-c", "git status -s && echo done")
	f.WantSaid(f.paste(f.wantNote(out, "the workspace is a subfolder of that repository")), 0, "done")
}

func TestAdviceOnServers(t *testing.T) {
	f := newFixture(t)
	own, listed := f.freePort(), "127.0.0.1:"+f.freePort()
	start := "mkfifo /tmp/up; sleep 60 | probe greet :" + own + " done > /tmp/up & read < /tmp/up"
	f.WantTexts("the step", f.wantNote(f.Remit("run", "-c", start), "were ended with it"), "a remit run of its own")
	f.WantTexts("the step", f.wantNote(f.Remit("run", "-c", "curl -s localhost:"+own), "has no server"), "a remit run of its own")
	f.greet(":"+own, "done")
	f.JustWorks(curl(own), "done")

	f.Succeed("allow", "--host", listed)
	f.WantTexts("the step", f.wantNote(f.Remit("run", "-c", "curl -s "+listed), "is allowed, but did not answer"), "check that the host is up")
	f.serveDone(listed)
	f.JustWorks("curl -s "+listed, "done")
}

func TestAdviceOnFullScratch(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {limits: {memory: 48MiB}}")
	out := f.Remit("run", "-c", "head -c 64M /dev/zero > /dev/shm/large")
	// In a cgroup the same bytes may meet the limit on memory first.
	f.WantTexts("the step", f.wantNote(out, "memory"), "raise sandbox.limits.memory")
	f.Policy("version: 1\nsandbox: {limits: {memory: 256MiB}}")
	f.JustWorks("head -c 64M /dev/zero > /dev/shm/large")
}

func TestAdviceOnLimits(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ limit, low, high, script string }{
		{"timeout", "100ms", "1h", "sleep $PAUSE"},
		// Init's own threads count too, and may grow by a few.
		{"processes", "16", "128", "for _ in $(seq 32); do sleep 60 & done; sleep $PAUSE"},
	} {
		f.Policy("version: 1\nsandbox: {limits: {%s: %s}}", c.limit, c.low)
		step := f.wantNote(f.Remit("run", "--", "sh", "-c", "PAUSE=60; "+c.script), "blocked limit "+c.limit)
		f.WantTexts("the step", step, "raise sandbox.limits."+c.limit)
		f.Policy("version: 1\nsandbox: {limits: {%s: %s}}", c.limit, c.high)
		f.WantSaid(f.Remit("run", "--", "sh", "-c", "PAUSE=.2; "+c.script), 0)
	}
}

func TestAdviceOnACredential(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "the-long-token" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	f.Cleanup(server.Close)
	f.Unconfined("git config --global credential.helper store")
	f.Succeed("allow", "--host", server.Listener.Addr().String())
	_, entry, _ := strings.Cut(f.wantNote(f.Remit("run", "--", "git", "ls-remote", server.URL), "blocked credential"), "policy: ")
	f.Policy("version: 1\nsandbox: {http: [%s]}", entry)
	f.Env = append(f.Env, "GIT_TOKEN=the-long-token")
	f.Succeed("run", "--", "git", "ls-remote", server.URL)
}

func TestAdviceThatWouldNotWorkIsNotGiven(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.ssh/key", "secret")
	step := f.wantNote(f.inSubfolder("cat ~/.ssh/key"), "blocked read")
	f.WantTexts("the step for a key", step, "--need-read", "!remit allow")

	f.Policy("version: 1\napprovals: {scopes: [once]}")
	step = f.wantNote(f.inSubfolder("touch "+f.Outside+"/a"), "blocked write")
	f.WantSaid(f.paste(step), 126, "remit approve")
	f.Succeed("approve", f.Last().Approval.Request)
	f.WantSaid(f.paste(step), 0)
}

func TestHarmlessThingsGetNoNote(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "UNRELATED=1", "OWN=1")
	f.Write(f.Workspace+"/tool", "mkdir -p ~/.tool/logs; date > ~/.tool/logs/1; touch /_tmp_12_ab34 /var/cache/fontconfig/a.cache-8 2>/dev/null; exit 3")
	if out := f.Remit("run", "-c", "OWN=2; echo $OWN $PWD; cd ~ && cd - && sh tool"); out.Status != 3 || out.Stderr != "" {
		t.Errorf("got %+v", out)
	}
}

func TestAdviceOnASocket(t *testing.T) {
	f := newFixture(t)
	socket := f.hostServer("unix", f.Outside+"/socket", e2e.EchoAtEnd)
	script := "probe talk unix " + socket + " 1"
	f.WantTexts("the step", f.wantNote(f.Remit("run", "-c", script), "blocked socket"), fmt.Sprintf("add %q to sandbox.sockets", socket))
	f.Policy("version: 1\nsandbox: {sockets: [%q]}", socket)
	f.JustWorks(script)
}

func TestAdviceOnAnUnsharedTmp(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nrules: [{run: 'cat *', decision: allow, needs: {hosts: [a.example.test]}}]")
	f.JustWorks("echo done | tee /tmp/note note")
	f.WantTexts("the step", f.wantNote(f.Remit("run", "--", "cat", "/tmp/note"), "had a new /tmp"), "use the workspace")
	f.JustWorks("cat note", "done")
}
