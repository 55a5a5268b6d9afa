package gateway

import (
	"cmp"
	"context"
	"net/http"
	"strings"
)

// An otherProvider is one beside Anthropic whose key the environment may hold.
type otherProvider struct {
	name string
	api  API
	// keys name its key, to remit and to an agent, and base its address.
	keys          []string
	base, baseURL string
}

var otherProviders = []otherProvider{
	{"openai", OpenAI, []string{"OPENAI_API_KEY", "CODEX_API_KEY"}, "OPENAI_BASE_URL", "https://api.openai.com/v1"},
	{"google", Gemini, []string{"GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}, "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"},
}

func (c Config) others(transport http.RoundTripper) (services, error) {
	if !c.Others {
		return services{}, nil
	}
	var list []Service
	for _, p := range otherProviders {
		key := strings.TrimSpace(cmp.Or(c.Getenv(p.keys[0]), c.Getenv(p.keys[1])))
		if key == "" {
			continue
		}
		list = append(list, Service{
			Name: p.name, API: p.api, BaseURL: cmp.Or(c.Getenv(p.base), p.baseURL),
			Login: func(context.Context, *http.Client, string) (Login, error) { return Login{Secret: key}, nil },
		})
	}
	return newServices(list, transport)
}

// otherEnv returns the variables that point an agent at the other providers.
func (a *Account) otherEnv(baseURL string) (env []string) {
	for _, p := range otherProviders {
		if _, ok := a.gateway.others.byName[p.name]; ok {
			env = append(env, p.base+"="+baseURL+"/"+p.name, p.keys[0]+"="+a.dummy.secret, p.keys[1]+"="+a.dummy.secret)
		}
	}
	return env
}

// upstreamFor returns where a request goes, and the user's headers for that.
func (g *Gateway) upstreamFor(path string) (_ upstream, custom http.Header) {
	if _, _, ok := g.others.find(path); ok {
		return g.others, nil
	}
	return g.upstream, g.custom
}
