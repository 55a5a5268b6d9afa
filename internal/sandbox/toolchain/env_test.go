package toolchain

import (
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/secret"
	"github.com/remit/remit/internal/sandbox/home"
)

func TestEnvironment(t *testing.T) {
	got, err := environment(strings.Fields(`TERM=xterm API_TOKEN=x HTTPS_PROXY=http://proxy.example.test LD_PRELOAD=x
		BASH_ENV=x XDG_CACHE_HOME=/x GOCACHE=/x CARGO_HOME=/x HOME=/x APP_KEY=1 GIT_AUTHOR_EMAIL=a@example.test
		GOPROXY=https://go.example.test,direct PIP_INDEX_URL=https://u:p@example.test npm_config_ignore_scripts=true`), []string{"APP_*", "HOME"}, home.Dir, 0)
	want := strings.Fields(`APP_KEY=1 GIT_AUTHOR_EMAIL=a@example.test GOPROXY=https://go.example.test,direct HOME=` + home.Dir +
		` PATH=` + home.DefaultPath + ` REMIT_SANDBOX=1 TAR_OPTIONS=--no-same-owner TERM=xterm TMPDIR=/tmp UV_LINK_MODE=copy npm_config_ignore_scripts=true`)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	if got, _ := environment(nil, nil, home.Dir, 1000); len(got) != 5 {
		t.Errorf("an ordinary user gets %q", got)
	}
	for _, pattern := range []string{"", "*_KEY", "A=b"} {
		if _, err := environment(nil, []string{pattern}, home.Dir, 0); err == nil {
			t.Errorf("accepted %q", pattern)
		}
	}
}

func TestDaemonSecretsAreWithheld(t *testing.T) {
	got, err := environment([]string{"REMIT_TOKEN=x", "REMIT_DATABASE=x", "REMIT_URL=x"}, []string{"REMIT_*", "REMIT_TOKEN"}, home.Dir, 1000)
	got = slices.DeleteFunc(got, func(variable string) bool { return !strings.HasSuffix(variable, "=x") })
	if err != nil || !slices.Equal(got, []string{"REMIT_URL=x"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHasCredentials(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.test:8443/npm/":           false,
		"https://example.test/feed@Local/":         false,
		"off":                                      false,
		"https://token@example.test":               true,
		"https://u:p/q@example.test":               true,
		"u:p@example.test":                         true,
		"https://example.test/?key=x":              true,
		"direct|sparse+https://u:p,q@example.test": true,
	} {
		if got := secret.InAddress(address); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
