package toolchain

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/secret"
)

// FuzzSettingsKeepNoPassword puts an address with a password into each tool's settings.
func FuzzSettingsKeepNoPassword(f *testing.F) {
	for _, tail := range []string{"", ";x", ",x", "%23x", "'x"} {
		f.Add("https://user:", tail+"@registry.example.test/npm")
	}
	f.Add("//token", "@example.test")
	f.Fuzz(func(t *testing.T, head, tail string) {
		const password = "hunter2"
		address := head + password + tail
		if u, err := url.Parse(address); err != nil || strings.Count(address, password) > 1 || !strings.Contains(u.User.String(), password) {
			return
		}
		npmrc, _ := secret.Remove([]byte("registry=" + strconv.Quote(address) + "\n@scope:registry = " + address))
		goEnv, _ := secret.Remove([]byte("GOPROXY=direct," + address))
		cargo, _ := secret.Remove([]byte("[registries.a]\nindex = " + strconv.Quote(address)))
		env, _ := environment([]string{"GOPROXY=" + address, "PIP_INDEX_URL=" + address}, nil, "/home", 1)
		for _, kept := range [][]byte{npmrc, goEnv, cargo, []byte(strings.Join(env, "\n"))} {
			if bytes.Contains(kept, []byte(password)) {
				t.Errorf("the password of %q is in %q", address, kept)
			}
		}
	})
}
