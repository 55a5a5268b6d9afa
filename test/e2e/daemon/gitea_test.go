//go:build linux

package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

const giteaSettings = `WORK_PATH = %[1]s
RUN_USER = %[3]s
[server]
PROTOCOL = http+unix
HTTP_ADDR = %[1]s/socket
ROOT_URL = %[2]s/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[log]
LEVEL = Warn
`

// A gitea is a real one, with the private repository acme/shop. Of its accounts, maria
// owns that, bot administers it and has remitd's token, writer's team can push to it, and reader cannot.
type gitea struct {
	*fixture
	url, repo string
	// token is the bot's.
	token string
	// before, if set, sees each request first, and reports whether it has dealt with it.
	before atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler) bool]
}

const giteaPassword = "dummy-password"

// startGitea also gives the fixture's daemons the token.
func (f *fixture) startGitea() *gitea {
	f.Helper()
	g, dir := &gitea{fixture: f}, f.Root+"/gitea"
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "gitea.example.test"})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", dir+"/socket")
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := g.before.Load(); before == nil || !(*before)(w, r, proxy) {
			proxy.ServeHTTP(w, r)
		}
	}))
	f.Cleanup(front.Close)
	g.url, g.repo = front.URL, front.URL+"/acme/shop"

	f.Write(dir+"/app.ini", fmt.Sprintf(giteaSettings, dir, g.url, f.userName()))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(f.Peer("gitea"), append([]string{"--config", dir + "/app.ini"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + f.getenv("PATH"), "USER=" + f.userName()}
		return cmd
	}
	server, ended := command("web"), make(chan struct{})
	server.Stdout, server.Stderr, server.SysProcAttr = f.Output(), f.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // The parent-death signal comes when the starting thread ends.
		defer close(ended)
		started <- server.Start()
		_ = server.Wait() // It is killed.
	}()
	f.Check(<-started)
	f.Cleanup(func() {
		under := e2e.ProcessesUnder(server.Process.Pid)
		_ = server.Process.Kill() // It may have ended already.
		<-ended
		f.AwaitGone(under)
	})
	// It first makes its database, which on a busy machine outlasts a test's usual time limit.
	for _, err := os.Stat(dir + "/socket"); err != nil; _, err = os.Stat(dir + "/socket") {
		select {
		case <-ended:
			f.Fatal("Gitea ended before it listened")
		case <-time.After(50 * time.Millisecond):
		}
	}
	f.WantSaid(f.OutputOf(command("admin", "user", "create", "--admin", "--username=maria", "--password="+giteaPassword, "--email=maria@example.test", "--must-change-password=false")), 0)

	g.call("maria", "POST /orgs", `{"username": "acme"}`, nil)
	g.call("maria", "POST /orgs/acme/repos", `{"name": "shop", "private": true}`, nil)
	for _, user := range []string{"bot", "writer", "reader"} {
		g.call("maria", "POST /admin/users", fmt.Sprintf(`{"username": %q, "email": "%[1]s@example.test", "password": %q, "must_change_password": false}`, user, giteaPassword), nil)
	}
	for user, code := range map[string]string{"writer": "write", "reader": "read"} {
		var team struct{ ID int }
		g.call("maria", "POST /orgs/acme/teams", fmt.Sprintf(`{"name": %q, "includes_all_repositories": true,
			"units_map": {"repo.code": %q, "repo.issues": "write", "repo.pulls": "write"}}`, user, code), &team)
		g.call("maria", fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, user), "", nil)
		g.call("maria", fmt.Sprintf("PUT /teams/%d/members/bot", team.ID), "", nil)
	}
	g.call("maria", "PUT /repos/acme/shop/collaborators/bot", `{"permission": "admin"}`, nil)
	var token struct{ Sha1 string }
	g.call("bot", "POST /users/bot/tokens", `{"name": "remit", "scopes": ["write:repository", "write:issue", "read:user", "read:organization"]}`, &token)
	g.token = token.Sha1
	f.Env = append(f.Env, api.ForgeTokenVariable+"="+g.token)
	return g
}

func (f *fixture) userName() string { return f.Unconfined("id -un 2>/dev/null || true") }

// call uses the API as a user, and wants it to succeed.
func (g *gitea) call(user, route, body string, answer any) {
	g.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := e2e.Must(http.NewRequestWithContext(g.Context(), method, g.url+"/api/v1"+path, strings.NewReader(body)))(g)
	request.SetBasicAuth(user, giteaPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	g.Check(err)
	defer response.Body.Close()
	data := e2e.Must(io.ReadAll(response.Body))(g)
	if response.StatusCode/100 != 2 {
		g.Fatalf("%s: %s: %s", route, response.Status, data)
	}
	if answer != nil {
		g.Check(json.NewDecoder(bytes.NewReader(data)).Decode(answer))
	}
}

// origin is the repository's URL for maria's own git.
func (g *gitea) origin() string {
	return strings.Replace(g.repo, "://", "://maria:"+giteaPassword+"@", 1)
}

type giteaPull struct {
	Number             int
	Title, Body, State string
	URL                string `json:"html_url"`
}

func (g *gitea) pulls() (pulls []giteaPull) {
	g.Helper()
	g.call("maria", "GET /repos/acme/shop/pulls?state=all", "", &pulls)
	return pulls
}

// awaitPullRequest waits until a project's pull request is in a state, and holds all its approved work.
func (d *daemon) awaitPullRequest(id string, want api.PullRequestState) (p api.Project) {
	d.Helper()
	d.Eventually("a pull request that is "+string(want), func() bool {
		p = d.project(id)
		return p.PullRequest != nil && p.PullRequest.State == want && p.PullRequest.Waiting == ""
	})
	return p
}
