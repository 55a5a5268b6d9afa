//go:build linux

package gate

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/remit/remit/docs"
	"github.com/remit/remit/internal/policy/source"
)

func TestPolicyPageExamples(t *testing.T) {
	f := newFixture(t)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(docs.PolicyPage, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		f.Write(f.Workspace+"/remit.yaml", example[1])
		for command, want := range map[string]string{"test": "passed, 0 failed", "lint": "0 findings"} {
			if out := f.Remit("policy", command); out.Status != 0 || !strings.Contains(out.Stdout, want) {
				t.Errorf("policy %s gives %+v for\n%s", command, out, example[1])
			}
		}
	}
}

func TestPolicySchemaIsThePublishedOne(t *testing.T) {
	f := newFixture(t)
	if out := f.Remit("policy", "schema"); out.Stdout != docs.PolicySchema {
		t.Errorf("policy schema gives %+v", out)
	}
}

func TestPolicyFromURL(t *testing.T) {
	f := newFixture(t)
	const text = `rules: [{run: "git push *", decision: deny}]`
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }))
	defer server.Close()
	f.Write(f.Home+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.Env = append(f.Env, "SSL_CERT_FILE="+f.Home+"/ca.pem")
	checks := func(pinned string, status int, want string) {
		t.Helper()
		address := strings.Replace(server.URL, "://", "://user:secret@", 1) + "/p.yaml?token=secret#" + strings.Replace(source.Digest([]byte(pinned)), ":", "=", 1)
		out := f.Remit("check", "--policy", address, "--", "git", "push")
		if all := out.Stdout + out.Stderr; out.Status != status || !strings.Contains(all, want) || strings.Contains(all, "secret") {
			t.Errorf("got %+v, want status %d, %q and no credentials", out, status, want)
		}
	}
	checks("other content", 125, "but the pin is")
	checks(text, 0, "deny: git push * ("+server.URL+"/p.yaml:1)")
	server.Close()
	checks(text, 0, "deny: ")
}
