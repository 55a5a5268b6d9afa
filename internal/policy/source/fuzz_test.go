package source

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzURL wants only https with a whole pin to pass, and no credential in a URL's name.
func FuzzURL(f *testing.F) {
	pin := "#sha256=" + strings.Repeat("aB", 32)
	for _, seed := range []string{"https://a.test/p" + pin, "HTTPS://u:hunter2@a.test/?k=hunter2" + pin, "http://a.test" + pin, "https://a.test/@v1?a@hunter2", "https://a.test#sha256=../x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		given, err := url.Parse(raw)
		if err == nil && IsURL(raw) && !strings.Contains(given.Scheme+given.Host+given.Path+given.Fragment, "hunter2") && strings.Contains(Name(raw), "hunter2") {
			t.Errorf("%q is shown as %q", raw, Name(raw))
		}
		address, sum, err := parsePinned(raw)
		if err != nil {
			return
		}
		asked, err := url.Parse(address)
		if err != nil || asked.Scheme != "https" || asked.Host != given.Host || asked.Path != given.Path || asked.Fragment != "" ||
			len(sum) != 64 || strings.Trim(sum, "0123456789abcdef") != "" {
			t.Errorf("%q is fetched from %q with the pin %q", raw, address, sum)
		}
	})
}
