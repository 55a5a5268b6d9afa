package pagetext

import (
	"net/url"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", `{"a": "<b>é"}`, `{"a": "<b>é"}`},
		{"text/plain; charset=iso-8859-1", "caf\xe9", "café"},
		{"", "<!doctype html><title>T</title><style>p{}</style><script>a()</script><!-- c --><p hidden>h</p>x &amp;\n <b>y</b>z", "T\n\nx & yz"},
		{"text/html", `<h2>Use</h2><ul><li><p>see <a href="b?q">this</a><li><a href="#top"><code>f()</code></a></ul>`, "## Use\n\n- see this <https://example.test/a/b?q>\n\n- `f()`"},
		{"text/html", "<pre><code>if a {\n\t<i>b</i>\n}\n</code></pre><table><tr><td>1<td>2<tr><td>3</table>", "```\nif a {\n\tb\n}\n```\n\n| 1 | 2\n| 3"},
	} {
		if got, err := Read([]byte(c.body), c.contentType, &url.URL{Scheme: "https", Host: "example.test", Path: "/a/"}); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v, want %q", c.body, got, err, c.want)
		}
	}
}

func TestLinksCannotMultiplyAPage(t *testing.T) {
	base := &url.URL{Scheme: "https", Host: "example.test", Path: "/" + strings.Repeat("a", 8000)}
	if text, err := Read([]byte(strings.Repeat("<a href=?>x</a>", 2200)), "text/html", base); err == nil {
		t.Errorf("33 KB of HTML gave %d bytes", len(text))
	}
}
