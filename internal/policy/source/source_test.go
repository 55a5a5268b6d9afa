package source

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/yamlfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTrust(t *testing.T) {
	dir, first, second := t.TempDir(), Digest([]byte("a")), Digest([]byte("b"))
	want := func(workspace, digest string, want bool) {
		t.Helper()
		if got, err := Trusted(dir, workspace, digest); got != want || err != nil {
			t.Errorf("Trusted(%s, %s) = %v, %v, want %v", workspace, digest, got, err, want)
		}
	}
	want("/ws", first, false)
	must(t, Trust(dir, "/ws", first))
	want("/ws", first, true)
	want("/ws", second, false)
	want("/other", first, false)
	must(t, Trust(dir, "/ws", second))
	want("/ws", first, false)
	must(t, Distrust(dir, "/ws"))
	must(t, Distrust(dir, "/ws"))
	want("/ws", second, false)

	for _, content := range []string{"{", `{"version": 2, "digest": "` + first + `"}`} {
		must(t, os.WriteFile(trustFile(dir, "/ws"), []byte(content), 0o600))
		if got, err := Trusted(dir, "/ws", first); got || err == nil {
			t.Errorf("with %s stored, Trusted = %v, %v, want an error", content, got, err)
		}
	}
}

func TestFirstNotice(t *testing.T) {
	dir := t.TempDir()
	notFolder := filepath.Join(dir, "file")
	must(t, os.WriteFile(notFolder, nil, 0o600))
	for i, step := range []struct {
		dir, digest string
		want        bool
	}{{dir, "a", true}, {dir, "a", false}, {dir, "b", true}, {notFolder, "a", true}, {notFolder, "a", true}} {
		if got := FirstNotice(step.dir, "/ws", step.digest); got != step.want {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
}

const served = "default: ask\n"

func pinOf(content string) string {
	return "#" + strings.Replace(Digest([]byte(content)), ":", "=", 1)
}

func serve(t *testing.T) (*httptest.Server, func(string) string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/policy":
			_, _ = w.Write([]byte(served))
		case "/large":
			_, _ = w.Write(make([]byte, yamlfile.MaxSize+1))
		case "/moved":
			http.Redirect(w, r, "/policy", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/plain":
			http.Redirect(w, r, "http://"+r.Host+"/policy", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return server, func(name string) string { return map[string]string{"SSL_CERT_FILE": certificate}[name] }
}

func TestFetchWorksOfflineAndChecksTheCache(t *testing.T) {
	server, getenv := serve(t)
	cache, address := t.TempDir(), server.URL+"/moved"+pinOf(served)
	fetches := func() {
		t.Helper()
		if data, err := Fetch(address, cache, getenv); string(data) != served || err != nil {
			t.Fatalf("got %q, %v", data, err)
		}
	}
	fetches()
	copies, err := filepath.Glob(filepath.Join(cache, "policies", "*", "*"))
	if err != nil || len(copies) != 1 {
		t.Fatalf("the cache holds %q, %v", copies, err)
	}
	must(t, os.WriteFile(copies[0], []byte("default: allow\n"), 0o600))
	fetches()
	server.Close()
	fetches()

	must(t, os.WriteFile(copies[0], []byte("default: allow\n"), 0o600))
	if data, err := Fetch(address, cache, getenv); err == nil {
		t.Errorf("an altered copy gives %q", data)
	}
}

func TestFetchRefuses(t *testing.T) {
	server, getenv := serve(t)
	host, pin := strings.TrimPrefix(server.URL, "https://"), pinOf(served)
	base := "https://secret-user:secret@" + host
	for _, c := range []struct{ address, want string }{
		{base + "/policy?token=secret", "is not pinned"},
		{base + "/policy#sha256=abc", "not 64 hexadecimal digits"},
		{base + "/policy" + pinOf("other"), "but the pin is"},
		{base + "/absent?mail=a@secret" + pin, "404"},
		{base + "/large" + pin, "limit of 4 MiB"},
		{base + "/plain?token=secret" + pin, "not https"},
		{base + "/loop" + pin, "more than 5 times"},
		{"http://secret@" + host + "/policy" + pin, "not an https URL"},
		{"https://user:secret/secret@" + host + "/policy" + pin, "not a valid URL"},
	} {
		_, err := Fetch(c.address, t.TempDir(), getenv)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q and no credentials", c.address, err, c.want)
		}
	}
	if _, err := Fetch(server.URL+"/policy"+pin, t.TempDir(), func(string) string { return "" }); err == nil {
		t.Error("an unknown certificate is accepted")
	}
}

func TestIsURL(t *testing.T) {
	for name, want := range map[string]bool{
		"https://example.test/p": true, "HTTP://example.test": true, "remit.yaml": false, "./https://x": false, "://x": false,
	} {
		if IsURL(name) != want {
			t.Errorf("IsURL(%q) is not %v", name, want)
		}
	}
}
