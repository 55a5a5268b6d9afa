package home

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// FuzzSettingsKeepNoPassword puts an address with a password into each tool's settings.
func FuzzSettingsKeepNoPassword(f *testing.F) {
	for _, tail := range []string{"", ";x", ",x", "%23x", "'x"} {
		f.Add("https://user:", tail+"@registry.example.test/npm")
	}
	f.Add("//token", "@example.test")
	f.Fuzz(func(t *testing.T, head, tail string) {
		const secret = "hunter2"
		address := head + secret + tail
		if u, err := url.Parse(address); err != nil || strings.Count(address, secret) > 1 || !strings.Contains(u.User.String(), secret) {
			return
		}
		npmrc, _ := reduceNpmrc("registry="+strconv.Quote(address)+"\n@scope:registry = "+address, func(string) string { return "" })
		goEnv, _, _ := reduceGoEnv("GOPROXY=direct," + address)
		cargo, _ := reduceCargoConfig("config", "[registries.a]\nindex = "+strconv.Quote(address)) // A refusal keeps nothing.
		env, _ := environment([]string{"GOPROXY=" + address, "PIP_INDEX_URL=" + address}, nil, Dir, 1)
		for _, kept := range [][]byte{npmrc, goEnv, cargo, []byte(strings.Join(env, "\n"))} {
			if bytes.Contains(kept, []byte(secret)) {
				t.Errorf("the password of %q is in %q", address, kept)
			}
		}
	})
}
