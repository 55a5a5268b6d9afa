package gateway

import (
	"context"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// An API is a protocol in which models are asked.
type API int

// The APIs that the gateway can meter.
const (
	Anthropic API = iota
	// OpenAI is the Responses and the Chat Completions API.
	OpenAI
	// Gemini is Google's generateContent, also as Code Assist wraps it.
	Gemini
)

// A Service is a provider that an agent reaches at the gateway's address, followed by /Name.
type Service struct {
	Name string
	API  API
	// BaseURL is what the agent would use without remit.
	BaseURL string
	// Header is added to each request.
	Header http.Header
	// Login returns the credential for a request. refused is one that the provider has just turned down, or "".
	Login func(ctx context.Context, client *http.Client, refused string) (Login, error)
	// Unlimited is set if the provider refuses a request that limits the length of its answer.
	Unlimited bool
}

// A Login is a secret, and how it is sent.
type Login struct {
	Secret string
	// Bearer sends it as a token, where the API would have a header for keys.
	Bearer bool
	// Subscription marks a token of a personal plan.
	Subscription bool
}

// services is the upstream of a gateway with a [Config.Services].
type services struct {
	byName map[string]service
	client *http.Client
}

type service struct {
	Service
	base *url.URL
}

func newServices(list []Service, transport http.RoundTripper) (services, error) {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	all := services{map[string]service{}, &http.Client{Transport: transport, CheckRedirect: noRedirect}}
	for _, s := range list {
		base, ok := parseBase(s.BaseURL)
		if !ok {
			return all, unusableBase("the base URL of " + s.Name)
		}
		all.byName[s.Name] = service{s, base}
	}
	return all, nil
}

func (services) variable() string                     { return authToken }
func (services) agentEnv(string, credential) []string { return nil }

// find returns the service that a path begins with, and the rest of the path.
func (all services) find(urlPath string) (s service, rest string, ok bool) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(urlPath, "/"), "/")
	s, ok = all.byName[name]
	return s, "/" + rest, ok && path.Clean(urlPath) == urlPath
}

// route judges a request by its head, and returns the reader of its body.
func (all services) route(r *http.Request, key string) (parser, error) {
	presents := func(name string) bool {
		given := strings.TrimPrefix(r.Header.Get(name), "Bearer ")
		return subtle.ConstantTimeCompare([]byte(given), []byte(key)) == 1
	}
	s, rest, ok := all.find(r.URL.Path)
	switch {
	case !slices.ContainsFunc([]string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"}, presents):
		return nil, refuse(http.StatusUnauthorized, "the credential is not this session's: log in outside remit, and start again")
	case r.Header.Get("Upgrade") != "":
		return nil, refuse(http.StatusUpgradeRequired, "a WebSocket cannot be metered: use plain HTTP")
	case ok && r.Method == http.MethodPost:
		if parse := s.parserFor(rest); parse != nil {
			return parse, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "only requests for a model's answer pass")
}

func (s service) parserFor(endpoint string) parser {
	switch s.API {
	case OpenAI:
		return openAIParser(endpoint, s.Unlimited)
	case Gemini:
		return geminiParser(endpoint)
	}
	switch "/v1" + strings.TrimPrefix(endpoint, "/v1") {
	case messagesPath:
		return func(body []byte) (*request, error) { return parseRequest(body, true) }
	case countPath:
		return func(body []byte) (*request, error) { return parseRequest(body, false) }
	}
	return nil
}

// passedHeaders are those of the other APIs' clients that are known to be harmless.
var passedHeaders = []string{
	"Openai-Beta", "Originator", "Version", "Session-Id", "Thread-Id", "X-Client-Request-Id", "X-Codex-", "X-Openai-", "X-Goog-Api-Client",
}

// send tries once more with a fresh token if the provider turns one down.
func (all services) send(ctx context.Context, out outbound) (*http.Response, credential, error) {
	s, rest, _ := all.find(out.path)
	target := s.base.JoinPath(rest)
	switch {
	case s.API == Anthropic && out.beta:
		target.RawQuery = "beta=true"
	case s.API == Gemini && out.stream:
		target.RawQuery = "alt=sse"
	}
	for name, values := range out.received {
		if s.API != Anthropic && hasPrefix(name, passedHeaders...) {
			out.header[name] = values
		}
	}
	if s.API != Anthropic && out.stream {
		out.header.Set("Accept", "text/event-stream")
	}
	maps.Copy(out.header, s.Header)
	for refused := ""; ; {
		login, err := s.Login(ctx, all.client, refused)
		if err != nil {
			return nil, credential{}, refuse(http.StatusUnauthorized, err.Error())
		}
		cred := s.sign(out.header, login)
		resp, err := out.post(target, out.header, out.body)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || !login.Subscription || refused != "" {
			return resp, cred, err
		}
		resp.Body.Close()
		refused = login.Secret
	}
}

func (s service) sign(h http.Header, login Login) credential {
	cred := credential{authToken, login.Secret}
	switch isKey := !login.Bearer && !login.Subscription; {
	case login.Secret == "": // A local server may need none.
		return cred
	case s.API == Anthropic && login.Subscription:
		cred.variable = oauthToken
	case s.API == Anthropic && isKey:
		cred.variable = apiKey
	case s.API == Gemini && isKey:
		h.Set("X-Goog-Api-Key", login.Secret)
		return cred
	}
	cred.sign(h)
	return cred
}
