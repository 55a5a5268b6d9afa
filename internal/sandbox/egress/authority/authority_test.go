package authority

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestConstraints(t *testing.T) {
	for host, want := range map[string]string{"a.example.test:443": "a.example.test", "127.0.0.1:8443": "invalid"} {
		block, _ := pem.Decode(must(New(must(hosts.ParseList([]string{host})), time.Hour)).PEM)
		root := must(x509.ParseCertificate(block.Bytes))
		if !slices.Equal(root.PermittedDNSDomains, []string{want}) || len(root.PermittedIPRanges) != 1 && len(root.ExcludedIPRanges) != 2 {
			t.Errorf("%s: permits %q and %v, and excludes %v", host, root.PermittedDNSDomains, root.PermittedIPRanges, root.ExcludedIPRanges)
		}
	}
}

func TestBundlesKeepTheUsersRootsAndNoKey(t *testing.T) {
	list := must(hosts.ParseList([]string{"a.example.test"}))
	run, system, gits := must(New(list, time.Hour)), must(New(list, time.Hour)).PEM, must(New(list, time.Hour)).PEM
	env := map[string]string{}
	for name, roots := range map[string][]byte{"SSL_CERT_FILE": system, "GIT_SSL_CAINFO": gits} {
		env[name] = filepath.Join(t.TempDir(), "roots.pem")
		if err := os.WriteFile(env[name], slices.Concat(roots, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"})), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	bundles := must(run.Bundles(func(name string) string { return env[name] }))
	for variable, roots := range map[string][]byte{"PIP_CERT": system, "GIT_SSL_CAINFO": gits, "NODE_EXTRA_CA_CERTS": nil} {
		i := slices.IndexFunc(bundles, func(b Bundle) bool { return slices.Contains(b.Variables, variable) })
		if i < 0 || !bytes.Equal(bundles[i].PEM, slices.Concat(roots, run.PEM)) {
			t.Errorf("%s has the wrong bundle", variable)
		}
	}
}
