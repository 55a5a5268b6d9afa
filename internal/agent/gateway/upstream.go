package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// An upstream is a service that answers the Messages API.
type upstream interface {
	// send puts a request to the service. It also returns the credential that it used.
	send(context.Context, outbound) (*http.Response, credential, error)
	// variable is where an agent finds its dummy credential.
	variable() string
	// agentEnv is what else an agent's environment needs.
	agentEnv(baseURL string, dummy credential) []string
}

// An outbound request holds those parts of an agent's that are known to be harmless.
type outbound struct {
	*request
	path   string
	beta   bool
	header http.Header
	// received holds all the headers of the agent's request.
	received http.Header
	// post makes one metered exchange.
	post func(target *url.URL, header http.Header, body []byte) (*http.Response, error)
}

func newOutbound(r *http.Request, req *request) outbound {
	out := outbound{request: req, path: r.URL.Path, beta: r.URL.Query().Get("beta") == "true", header: http.Header{}, received: r.Header}
	for name, values := range r.Header {
		if hasPrefix(name, "Anthropic-Version", "Anthropic-Beta", "Anthropic-Dangerous-Direct-Browser-Access",
			"User-Agent", "X-App", "X-Claude-Code-", "X-Stainless-", "Traceparent") {
			out.header[name] = values
		}
	}
	out.header.Set("Content-Type", "application/json")
	out.header.Set("Accept", "application/json")
	out.header.Set("Accept-Encoding", "identity")
	return out
}

// anthropic is Anthropic's API, or a server that speaks as it does.
type anthropic struct {
	base       *url.URL
	credential credential
}

func newAnthropic(getenv func(string) string) (upstream, error) {
	cred, err := findCredential(getenv)
	if err != nil {
		return nil, err
	}
	base, ok := parseBase(cmp.Or(getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"))
	if !ok {
		return nil, unusableBase("ANTHROPIC_BASE_URL")
	}
	return anthropic{base, cred}, nil
}

func parseBase(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// parseConfidentialBase also refuses plain HTTP to another machine.
func parseConfidentialBase(text string) (*url.URL, bool) {
	u, ok := parseBase(text)
	return u, ok && hosts.Confidential(text)
}

// unusableBase does not repeat the value, which may hold a password.
func unusableBase(setting string) error {
	return errors.New(setting + " is not usable: write it as https://host[:port][/prefix], with no user or query")
}

func (a anthropic) variable() string                     { return a.credential.variable }
func (a anthropic) agentEnv(string, credential) []string { return nil }

func (a anthropic) send(_ context.Context, out outbound) (*http.Response, credential, error) {
	target := a.base.JoinPath(out.path)
	if out.beta {
		target.RawQuery = "beta=true"
	}
	a.credential.sign(out.header)
	resp, err := out.post(target, out.header, out.body)
	return resp, a.credential, err
}

// chooseUpstream picks Vertex AI or Bedrock if their credentials are named, and looks for none.
func chooseUpstream(getenv func(string) string, transport http.RoundTripper) (upstream, error) {
	file, err := state.VertexCredentials(getenv)
	if err != nil {
		return nil, err
	}
	switch {
	case file != "" && wantsBedrock(getenv):
		return nil, errors.New("both Vertex AI and Bedrock are set up: unset either REMIT_VERTEX_CREDENTIALS or the REMIT_BEDROCK variables")
	case file != "":
		return newVertex(file, getenv, transport)
	}
	for _, name := range []string{vertexProject, vertexRegion, vertexBaseURL} {
		if getenv(name) != "" {
			return nil, fmt.Errorf("%s is set without %s: name the credentials file, or unset it", name, state.VertexCredentialsVariable)
		}
	}
	if wantsBedrock(getenv) {
		return newBedrock(getenv)
	}
	return newAnthropic(getenv)
}
