package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const (
	apiKey     = "ANTHROPIC_API_KEY"
	authToken  = "ANTHROPIC_AUTH_TOKEN"
	oauthToken = "CLAUDE_CODE_OAUTH_TOKEN"
	oauthBeta  = "oauth-2025-04-20"
)

// A credential is a secret and the variable it belongs in, which decides how
// it is sent.
type credential struct{ variable, secret string }

func findCredential(getenv func(string) string) (credential, error) {
	for _, name := range []string{apiKey, authToken, oauthToken} {
		secret := strings.TrimSpace(getenv(name))
		if strings.ContainsFunc(secret, isUnprintable) {
			return credential{}, fmt.Errorf("%s holds a character that is not printable ASCII: set it again", name)
		}
		if secret != "" {
			return credential{name, secret}, nil
		}
	}
	return credential{}, ErrNoCredential
}

func isUnprintable(r rune) bool { return r < ' ' || r > '~' }

func (c credential) header() (name, value string) {
	if c.variable == apiKey {
		return "X-Api-Key", c.secret
	}
	return "Authorization", "Bearer " + c.secret
}

func (c credential) sign(h http.Header) {
	h.Set(c.header())
	betas := strings.Join(h.Values("Anthropic-Beta"), ",")
	if c.variable == oauthToken && !strings.Contains(betas, oauthBeta) {
		h.Set("Anthropic-Beta", strings.TrimPrefix(betas+","+oauthBeta, ","))
	}
}

// asCustomHeader returns the variable with which Claude Code sends c to any provider.
func (c credential) asCustomHeader() string {
	name, value := c.header()
	return customHeaders + "=" + name + ": " + value
}

// redact removes the secret from text, as it is and as JSON or a URL spells it.
func (c credential) redact(text string) string {
	if c.secret == "" {
		return text
	}
	quoted, _ := json.Marshal(c.secret) // A string always encodes.
	escaped := string(quoted[1 : len(quoted)-1])
	for _, form := range []string{c.secret, escaped, strings.ReplaceAll(escaped, "/", `\/`), url.QueryEscape(c.secret)} {
		text = strings.ReplaceAll(text, form, "[redacted]")
	}
	return text
}

// redactAnswer is redact for the model's own words. It spares them when the
// secret is a placeholder such as "test", which they hold by chance.
func (c credential) redactAnswer(text string) string {
	if len(c.secret) < 8 {
		return text
	}
	return c.redact(text)
}
