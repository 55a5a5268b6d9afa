package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const customHeaders = "ANTHROPIC_CUSTOM_HEADERS"

// parseCustomHeaders reads one "Name: value" a line. Its errors show no value, which may be a secret.
func parseCustomHeaders(text string) (http.Header, error) {
	header := http.Header{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf(`%s: line %d is no header: write one "Name: value" on each line`, customHeaders, i+1)
		case slices.Contains([]string{"Host", "Connection", "Transfer-Encoding", "Accept-Encoding", "Content-Encoding", "Content-Length", "Content-Type"}, name):
			return nil, fmt.Errorf("%s: remit sets %s itself: remove line %d", customHeaders, name, i+1)
		}
		header.Add(name, value)
	}
	return header, nil
}

// addCustomHeaders lets the user's headers replace any other, as Claude Code does. Betas add up.
func addCustomHeaders(header, custom http.Header) {
	for name, values := range custom {
		if name == "Anthropic-Beta" {
			values = []string{strings.Join(slices.Concat(header[name], values), ",")}
		}
		header[name] = values
	}
}

// A redactor removes what the gateway added to a request from the upstream's answer.
type redactor struct {
	credential
	custom http.Header
}

// redact is for errors and headers. A short value, such as "1", would be found by chance.
func (r redactor) redact(text string) string {
	for name, values := range r.custom {
		for _, value := range values {
			if name != "Anthropic-Beta" {
				text = credential{secret: strings.TrimPrefix(value, "Bearer ")}.redactAnswer(text)
			}
		}
	}
	return r.credential.redact(text)
}
