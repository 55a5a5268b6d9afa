package start

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

func TestUnwrap(t *testing.T) {
	const prelude = `source /s.sh 2>/dev/null || true && { 'eval' 'x' || :; } && `
	for _, c := range []struct{ agent, script, command, cwdFile string }{
		{"claude", prelude + `eval 'echo '"'"'a  $b'"'"' && eval c' < /dev/null && pwd -P >| /tmp/cwd`, `echo 'a  $b' && eval c`, "/tmp/cwd"},
		{"claude", "eval 'cat <<E\n*\nE' && pwd -P >| /tmp/cwd", "cat <<E\n*\nE", "/tmp/cwd"},
		{"claude", "eval 'a' | rm b && pwd -P >| /tmp/cwd", "", ""},
		{"claude", "a newer wrapper; rm b", "", ""},
		{"gemini", "shopt -u dotglob; _bgpids_file=/t\n(\n  trap 'jobs' EXIT\na\n)\nb\n)\n__code=$?\nexit $__code", "a\n)\nb", ""},
		{"codex", "eval a && pwd -P >| b", "", ""},
	} {
		a, _ := findAgent(c.agent)
		if c.command == "" {
			c.command = c.script
		}
		if command, cwdFile := a.shell.unwrap(c.script); command != c.command || cwdFile != c.cwdFile {
			t.Errorf("%q gives %q and %q", c.script, command, cwdFile)
		}
	}
}

func TestScriptIn(t *testing.T) {
	for args, want := range map[string]string{"-c,a": "a", "-lc,a": "a", "-c,-l,a": "a", "--norc,-c,--,-a": "-a", "--norc,a": "", "file,-c,a": "", "-c,a,b": "", "-c": ""} {
		if script, ok := scriptIn(strings.Split(args, ",")); ok != (want != "") || ok && script != want {
			t.Errorf("%s gives %q, %t", args, script, ok)
		}
	}
}

func TestWithoutLogins(t *testing.T) {
	settings := `{"apiKey": "se\"cret", "env": {"ANTHROPIC_AUTH_TOKEN":"secret"}, "model": "kept"}` + "\nexperimental_bearer_token = 'secret'\n"
	if got := string(withoutSecrets("a.json", []byte(settings), true)); strings.Contains(got, "cret") || !strings.Contains(got, "kept") {
		t.Errorf("got %s", got)
	}
}

func TestASubscriptionIsRenewedOnceAndSaved(t *testing.T) {
	jwt := func(end time.Time) string {
		return "h." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, end.Unix())) + ".s"
	}
	var renewals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"refresh_token":"first"`) {
			http.Error(w, string(body), http.StatusBadRequest)
			return
		}
		renewals.Add(1)
		_, _ = io.WriteString(w, `{"access_token": "fresh", "refresh_token": "second", "expires_in": 3600}`)
	}))
	defer server.Close()
	valid := jwt(time.Now().Add(time.Hour))
	for _, c := range []struct {
		file, refused, want string
		expiry              configfile.Path
	}{
		{`"access": "old", "ends": 1`, "", "fresh", configfile.Path{"ends"}},
		{`"access": "` + jwt(time.Now()) + `"`, "", "fresh", nil},
		{`"access": "` + valid + `"`, "", valid, nil},
		{`"access": "` + valid + `"`, valid, "fresh", nil},
	} {
		renewals.Store(0)
		s := subscription{
			path: t.TempDir() + "/auth.json", access: configfile.Path{"access"}, refresh: configfile.Path{"refresh"}, expiry: c.expiry,
			tokenURL: server.URL, client: publicClient("id"),
		}
		if err := os.WriteFile(s.path, []byte(`{"other": "kept", "refresh": "first", `+c.file+`}`), 0o600); err != nil {
			t.Fatal(err)
		}
		var requests sync.WaitGroup
		for range 3 {
			requests.Go(func() {
				if login, err := s.login(t.Context(), server.Client(), c.refused); login.Secret != c.want || err != nil {
					t.Errorf("%s gives %+v, %v", c.file, login, err)
				}
			})
		}
		requests.Wait()
		if c.want != "fresh" {
			continue
		}
		saved, _ := readSettings(s.path)
		if renewals.Load() != 1 || saved.text("refresh") != "second" || saved.text("other") != "kept" {
			t.Errorf("%s: after %d renewals, the file is %s", c.file, renewals.Load(), saved[0].Bytes())
		}
		if _, err := s.login(t.Context(), server.Client(), "fresh"); err == nil || strings.Contains(err.Error(), "second") {
			t.Errorf("a refused renewal gives %v", err)
		}
	}
}
