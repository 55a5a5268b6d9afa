// Package gateway stands between a sandboxed agent and a model's API. It
// holds the real credential, meters what passes, and keeps a tree of agents
// within one budget.
//
// Call [New] once and [Gateway.Open] for each agent. Give the agent
// [Account.Env], and hand its connections to [Account.Serve].
package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// ErrNoCredential is returned by [New] when the environment holds no credential.
var ErrNoCredential = errors.New("no model credential: set ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or CLAUDE_CODE_OAUTH_TOKEN, or REMIT_VERTEX_CREDENTIALS for Vertex AI, or REMIT_BEDROCK_API_KEY for Bedrock")

// Config says where a Gateway finds its settings.
type Config struct {
	// Getenv reads the user's environment.
	Getenv func(string) string
	// PricesFile overrides the built-in prices. It need not exist.
	PricesFile string
	// Services, if there are any, take the place of the upstream that the environment names.
	Services []Service
	// Others adds OpenAI and Gemini, if the environment holds a key for them. Then it need hold no other.
	Others bool
}

// A Gateway forwards the requests of its accounts to one upstream.
type Gateway struct {
	upstream  upstream
	custom    http.Header
	others    services
	prices    prices
	transport http.RoundTripper

	stallLimit, answerLimit time.Duration

	// mu guards the totals of all accounts, so that a request reserves from an
	// account and its ancestors in one step.
	mu sync.Mutex
	// settled is closed and replaced whenever a reservation ends.
	settled chan struct{}
}

// New returns a Gateway to Vertex AI or Bedrock if remit's variables for one are set,
// else to $ANTHROPIC_BASE_URL or Anthropic's API.
func New(c Config) (*Gateway, error) {
	either := func(name string) string { return cmp.Or(c.Getenv(name), c.Getenv(strings.ToLower(name))) }
	proxyFor := (&httpproxy.Config{
		HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY"),
	}).ProxyFunc()
	transport := &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DisableCompression:  true,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: maxParallel,
	}
	others, err := c.others(transport)
	if err != nil {
		return nil, err
	}
	upstream, custom, err := c.upstream(transport)
	if errors.Is(err, ErrNoCredential) && len(others.byName) > 0 {
		upstream, err = others, nil
	}
	if err != nil {
		return nil, err
	}
	prices, err := loadPrices(c.PricesFile)
	if err != nil {
		return nil, err
	}
	return &Gateway{
		upstream: upstream, custom: custom, others: others, prices: prices, transport: transport,
		stallLimit: stallLimit, answerLimit: answerLimit, settled: make(chan struct{}),
	}, nil
}

func (c Config) upstream(transport *http.Transport) (_ upstream, custom http.Header, err error) {
	if len(c.Services) > 0 {
		all, err := newServices(c.Services, transport)
		return all, nil, err
	}
	chosen, err := chooseUpstream(c.Getenv, transport)
	if err != nil {
		return nil, nil, err
	}
	custom, err = parseCustomHeaders(c.Getenv(customHeaders))
	return chosen, custom, err
}

// Close drops the connections to the upstream. Call it once the accounts are closed.
func (g *Gateway) Close() { (&http.Client{Transport: g.transport}).CloseIdleConnections() }
