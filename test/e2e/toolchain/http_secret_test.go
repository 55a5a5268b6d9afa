//go:build linux

package toolchain

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/sandbox/egress/authority"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/test/e2e"
)

const hostSecret = "open-sesame-0123456789"

// privateServer serves TLS as name to those who send credentials, and has the fixture's machine trust it.
func privateServer(f *fixture, name, credentials string, handler http.Handler) (address string) {
	host, err := hosts.Parse(name)
	f.Check(err)
	issuer, err := authority.New(hosts.List{host}, time.Hour)
	f.Check(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != credentials {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, req)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*issuer.Certificate(host)}}
	server.StartTLS()
	f.Cleanup(server.Close)
	f.Write(f.Outside+"/roots.pem", string(issuer.PEM))
	f.Env = append(f.Env, "SSL_CERT_FILE="+f.Outside+"/roots.pem")
	return server.Listener.Addr().String()
}

func TestSecretStaysOutside(t *testing.T) {
	f := newFixture(t)
	host := privateServer(f, "127.0.0.1", "Bearer "+hostSecret, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, "%s by %s\n", req.Method, req.Header.Get("Authorization"))
	}))
	f.Env = append(f.Env, "API_TOKEN="+hostSecret, "API_COPY=Bearer "+hostSecret)
	f.Policy(`sandbox: {hosts: [%q], env: ["API_*"], http: [{host: %[1]q, allow: ["* /a/**"], secret: {env: API_TOKEN}}]}`, host)
	f.Write(f.Workspace+"/remit.yaml", fmt.Sprintf(`sandbox: {http: [{host: %q, allow: ["GET /**"]}]}`, host))

	out := f.Remit("run", "-c", `url=https://`+host+`; env; cat /proc/[0-9]*/environ $SSL_CERT_FILE
		curl -sS -H "Authorization: Bearer $API_TOKEN" $url/a/1 $url/b
		head -c 4000000 /dev/zero | curl -sS -H Expect: --data-binary @- "$url/a/2?key=value"`)
	for _, want := range []string{"API_TOKEN=remit-dummy-secret", "GET by Bearer ****", "allows only * /a/**", "(remit.yaml:1) allows only GET /**"} {
		if !strings.Contains(out.Stdout, want) {
			t.Errorf("no %q in\n%s%s", want, out.Stdout, out.Stderr)
		}
	}
	all := out.Stdout + out.Stderr + f.Remit("show", "--json", "last").Stdout
	if strings.Contains(all, hostSecret) || strings.Contains(all, "PRIVATE KEY") {
		t.Errorf("a secret shows in\n%s", all)
	}
	for _, want := range []string{"network GET " + host + "/b\n", "network POST " + host + "/a/2\n"} {
		if got := e2e.Facts(f.Last()); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestSecretFileStaysHiddenWithoutItsHost(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "API_COPY="+hostSecret, "API_OTHER=harmless")
	f.Write(f.Outside+"/token", hostSecret+"\n")
	f.Write(f.Workspace+"/token", hostSecret+"\n")
	f.Policy(`sandbox: {env: ["API_*"], http: [{host: a.example.test, secret: {file: %q}}]}`, f.Outside+"/token")
	f.Write(f.Workspace+"/remit.yaml", `sandbox: {http: [{host: b.example.test, secret: {file: token}}]}`)
	if out := f.Remit("run", "-c", "env; cat token "+f.Outside+"/token"); strings.Contains(out.Stdout, hostSecret) || !strings.Contains(out.Stdout, "harmless") {
		t.Errorf("got %v", out)
	}
}

func TestRemitsOwnFileIsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.local/state/remit/token", hostSecret)
	f.Unconfined("ln -s " + f.Home + "/.local/state/remit/token link")
	f.Policy(`sandbox: {hosts: [a.example.test], http: [{host: a.example.test, secret: {file: link}}]}`)
	f.WantSaid(f.Remit("run", "--", "true"), 125, "remit's own files")
}

func TestGitFetchesAndCannotPush(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`cd ` + f.Outside + `; git init -q first; git -C first commit -q --allow-empty -m hello; git clone -q --bare first team/app.git`)
	git, err := exec.LookPath("git")
	f.Check(err)
	host := privateServer(f, "127.0.0.1", "Basic "+base64.StdEncoding.EncodeToString([]byte("robot:"+hostSecret)), &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.Outside, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=robot"},
	})
	f.Write(f.Workspace+"/token", hostSecret+"\r\n")
	const policy = `sandbox: {hosts: [%q], http: [{host: %[1]q, allow: ["GET /team/**", "POST /team/*/%s"], secret: {file: token, user: robot}}]}`
	script := `cat token; git clone -q https://` + host + `/team/app.git $TMPDIR/app && cd $TMPDIR/app && git log --format=%s && git push origin HEAD:new`

	f.Policy(policy, host, "git-upload-pack")
	if out := f.Remit("run", "-c", script); out.Stdout != "hello\n" || !strings.Contains(out.Stderr, "403") {
		t.Fatalf("got %+v", out)
	}
	f.WantLast("blocked 1", "read "+f.Workspace+"/token", "network POST "+host+"/team/app.git/git-receive-pack")
	f.Unconfined(`test -z "$(git -C ` + f.Outside + `/team/app.git branch --list new)"`)

	f.Policy(policy, host, "git-*-pack")
	f.Remit("run", "-c", script)
	f.Unconfined(`git -C ` + f.Outside + `/team/app.git rev-parse --verify new`)
}

func TestNpmInstallsAndCannotPublish(t *testing.T) {
	const name = "registry.example.test"
	f := newFixture(t)
	r := e2e.NewRegistry(f.Fixture)
	r.NpmProject("https://"+name, "first")
	r.Serve("/@team/tool", `{"name": "@team/tool", "dist-tags": {"latest": "2.0.0"}, "versions": {"2.0.0": {"name": "@team/tool", "version": "2.0.0"}}}`)
	r.Host = privateServer(f, name, "Bearer "+hostSecret, r.Config.Handler)
	r.BehindProxy(name + ":443")
	f.Env = append(f.Env, "HTTPS_PROXY="+strings.TrimPrefix(f.Env[len(f.Env)-1], "HTTP_PROXY="), "NPM_TOKEN="+hostSecret)
	f.Write(f.Workspace+"/.npmrc", "//"+name+"/:_authToken=${NPM_TOKEN}\naudit=false\n")
	f.Write(f.Workspace+"/lib/package.json", `{"name": "lib", "version": "1.0.0"}`)
	f.Policy(`sandbox: {hosts: [%q], http: [{host: %[1]q, allow: ["GET /**"], secret: {env: NPM_TOKEN}}]}`, name)

	f.JustWorks("npm ci && node test.js && npm view @team/tool version", "hello from first", "2.0.0")
	f.Remit("run", "--", "npm", "publish", "./lib")
	f.WantLast("blocked 1", "network PUT "+name+":443/lib")
}
