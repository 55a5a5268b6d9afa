package trace

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

// FuzzParent compares with the grammar of W3C Trace Context.
func FuzzParent(f *testing.F) {
	f.Add(caller, "a=b")
	f.Add("cc-"+traceID+"-"+callerID+"-02-more", "a=b\r\nc")
	f.Add("ff-"+traceID+"-0000000000000000-01", "")
	grammar := regexp.MustCompile(`(?s)^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]([0-9a-f])(-.*)?$`)
	f.Fuzz(func(t *testing.T, parent, state string) {
		var want string
		if m := grammar.FindStringSubmatch(strings.TrimSpace(parent)); m != nil && m[1] != "ff" && (m[1] != "00" || m[5] == "") &&
			strings.Trim(m[2], "0") != "" && strings.Trim(m[3], "0") != "" {
			if want = "00-" + m[2] + "-" + m[3] + "-00"; strings.ContainsAny(m[4], "13579bdf") {
				want = strings.TrimSuffix(want, "0") + "1"
			}
		}
		c, ok := parseParent(parent, state)
		if got := Parent(context.WithValue(t.Context(), contextKey{}, c)); got != want || ok != (want != "" || strings.TrimSpace(parent) == "") {
			t.Errorf("got %q, %t, want %q", got, ok, want)
		}
		if !httpguts.ValidHeaderFieldValue(c.state) {
			t.Errorf("the state is %q", c.state)
		}
	})
}

// FuzzSettings checks that settings are either refused in one line, or make a
// request that can be sent to the host that they name. It sends none.
func FuzzSettings(f *testing.F) {
	f.Add("https://me:hidden@example.test:4318/a%2Fb?c", "x-key = a%2Cb,y=1", "team=a%20b", "0.5", "500")
	f.Add("http://example.test", "a b=%0A", "=", "NaN", "-1")
	f.Fuzz(func(t *testing.T, endpoint, headers, resource, ratio, timeout string) {
		c, err := readConfig(environment("OTEL_TRACES_EXPORTER=otlp", otlp+"ENDPOINT="+endpoint, otlp+"HEADERS="+headers, "OTEL_RESOURCE_ATTRIBUTES="+resource,
			"OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG="+ratio, otlp+"TIMEOUT="+timeout))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "OTEL_") || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("not one line with a variable: %q", err)
			}
			return
		}
		req, err := newExporter(c).request(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		if named, _ := url.Parse(strings.TrimSpace(endpoint)); named.Host != "" && req.URL.Hostname() != named.Hostname() || !strings.HasSuffix(req.URL.Path, "/v1/traces") {
			t.Errorf("it goes to %s", req.URL)
		}
		for name, values := range req.Header {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
				t.Errorf("it has the header %q: %q", name, values)
			}
		}
		if c.timeout <= 0 || !(c.sampler.ratio >= 0 && c.sampler.ratio <= 1) {
			t.Errorf("the settings are %+v", c)
		}
	})
}
