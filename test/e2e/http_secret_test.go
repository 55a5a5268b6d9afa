//go:build linux

package e2e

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
)

const hostSecret = "open-sesame-0123456789"

// privateServer serves TLS as name to those who send credentials, and has the fixture's machine trust it.
func privateServer(f *fixture, name, credentials string, handler http.Handler) (address string) {
	host, err := hosts.Parse(name)
	f.check(err)
	issuer, err := authority.New(hosts.List{host}, time.Hour)
	f.check(err)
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
	f.write(f.outside+"/roots.pem", string(issuer.PEM))
	f.env = append(f.env, "SSL_CERT_FILE="+f.outside+"/roots.pem")
	return server.Listener.Addr().String()
}

func TestSecretStaysOutside(t *testing.T) {
	f := newFixture(t)
	host := privateServer(f, "127.0.0.1", "Bearer "+hostSecret, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, "%s by %s\n", req.Method, req.Header.Get("Authorization"))
	}))
	f.env = append(f.env, "API_TOKEN="+hostSecret, "API_COPY=Bearer "+hostSecret)
	f.policy(`sandbox: {hosts: [%q], env: ["API_*"], http: [{host: %[1]q, allow: ["* /a/**"], secret: {env: API_TOKEN}}]}`, host)
	f.write(f.workspace+"/remit.yaml", fmt.Sprintf(`sandbox: {http: [{host: %q, allow: ["GET /**"]}]}`, host))

	out := f.remit("run", "-c", `url=https://`+host+`; env; cat /proc/[0-9]*/environ ~/.remit-trust/*
		curl -sS -H "Authorization: Bearer $API_TOKEN" $url/a/1 $url/b
		head -c 4000000 /dev/zero | curl -sS -H Expect: --data-binary @- "$url/a/2?key=value"`)
	for _, want := range []string{"API_TOKEN=remit-dummy-secret", "GET by Bearer ****", "allows only * /a/**", "(remit.yaml:1) allows only GET /**"} {
		if !strings.Contains(out.stdout, want) {
			t.Errorf("no %q in\n%s%s", want, out.stdout, out.stderr)
		}
	}
	all := out.stdout + out.stderr + f.remit("show", "--json", "last").stdout
	if strings.Contains(all, hostSecret) || strings.Contains(all, "PRIVATE KEY") {
		t.Errorf("a secret shows in\n%s", all)
	}
	for _, want := range []string{"network GET " + host + "/b\n", "network POST " + host + "/a/2\n"} {
		if got := facts(f.last()); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestSecretFileStaysHiddenWithoutItsHost(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "API_COPY="+hostSecret, "API_OTHER=harmless")
	f.write(f.outside+"/token", hostSecret+"\n")
	f.write(f.workspace+"/token", hostSecret+"\n")
	f.policy(`sandbox: {env: ["API_*"], http: [{host: a.example.test, secret: {file: %q}}]}`, f.outside+"/token")
	f.write(f.workspace+"/remit.yaml", `sandbox: {http: [{host: b.example.test, secret: {file: token}}]}`)
	if out := f.remit("run", "-c", "env; cat token "+f.outside+"/token"); strings.Contains(out.stdout, hostSecret) || !strings.Contains(out.stdout, "harmless") {
		t.Errorf("got %v", out)
	}
}

func TestRemitsOwnFileIsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.write(f.home+"/.local/state/remit/token", hostSecret)
	f.unconfined("ln -s " + f.home + "/.local/state/remit/token link")
	f.policy(`sandbox: {hosts: [a.example.test], http: [{host: a.example.test, secret: {file: link}}]}`)
	f.wantSaid(f.remit("run", "--", "true"), 125, "remit's own files")
}

func TestGitFetchesAndCannotPush(t *testing.T) {
	f := newFixture(t)
	f.unconfined(`cd ` + f.outside + `; git init -q first; git -C first commit -q --allow-empty -m hello; git clone -q --bare first team/app.git`)
	git, err := exec.LookPath("git")
	f.check(err)
	host := privateServer(f, "127.0.0.1", "Basic "+base64.StdEncoding.EncodeToString([]byte("robot:"+hostSecret)), &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.outside, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=robot"},
	})
	f.write(f.workspace+"/token", hostSecret+"\r\n")
	const policy = `sandbox: {hosts: [%q], http: [{host: %[1]q, allow: ["GET /team/**", "POST /team/*/%s"], secret: {file: token, user: robot}}]}`
	script := `cat token; git clone -q https://` + host + `/team/app.git $TMPDIR/app && cd $TMPDIR/app && git log --format=%s && git push origin HEAD:new`

	f.policy(policy, host, "git-upload-pack")
	if out := f.remit("run", "-c", script); out.stdout != "hello\n" || !strings.Contains(out.stderr, "403") {
		t.Fatalf("got %+v", out)
	}
	f.wantLast("blocked 1", "read "+f.workspace+"/token", "network POST "+host+"/team/app.git/git-receive-pack")
	f.unconfined(`test -z "$(git -C ` + f.outside + `/team/app.git branch --list new)"`)

	f.policy(policy, host, "git-*-pack")
	f.remit("run", "-c", script)
	f.unconfined(`git -C ` + f.outside + `/team/app.git rev-parse --verify new`)
}

func TestNpmInstallsAndCannotPublish(t *testing.T) {
	const name = "registry.example.test"
	f := newFixture(t)
	r := newRegistry(f)
	r.npmProject("https://"+name, "first")
	r.serve("/@team/tool", `{"name": "@team/tool", "dist-tags": {"latest": "2.0.0"}, "versions": {"2.0.0": {"name": "@team/tool", "version": "2.0.0"}}}`)
	r.host = privateServer(f, name, "Bearer "+hostSecret, r.Config.Handler)
	r.behindProxy(name + ":443")
	f.env = append(f.env, "HTTPS_PROXY="+strings.TrimPrefix(f.env[len(f.env)-1], "HTTP_PROXY="), "NPM_TOKEN="+hostSecret)
	f.write(f.workspace+"/.npmrc", "//"+name+"/:_authToken=${NPM_TOKEN}\naudit=false\n")
	f.write(f.workspace+"/lib/package.json", `{"name": "lib", "version": "1.0.0"}`)
	f.policy(`sandbox: {hosts: [%q], http: [{host: %[1]q, allow: ["GET /**"], secret: {env: NPM_TOKEN}}]}`, name)

	f.justWorks("npm ci && node test.js && npm view @team/tool version", "hello from first", "2.0.0")
	f.remit("run", "--", "npm", "publish", "./lib")
	f.wantLast("blocked 1", "network PUT "+name+":443/lib")
}
