package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
)

const (
	bedrockRegion       = "REMIT_BEDROCK_REGION"
	bedrockAPIKey       = "REMIT_BEDROCK_API_KEY"
	bedrockAccessKey    = "REMIT_BEDROCK_ACCESS_KEY_ID"
	bedrockSecretKey    = "REMIT_BEDROCK_SECRET_ACCESS_KEY"
	bedrockSessionToken = "REMIT_BEDROCK_SESSION_TOKEN"
	bedrockBaseURL      = "REMIT_BEDROCK_BASE_URL"

	// bedrockVendor comes before a model's name, and after any region.
	bedrockVendor = "anthropic."
)

// bedrock is the Messages API on Amazon Bedrock. It has an API key or access keys.
type bedrock struct {
	base   *url.URL
	region string
	key    string
	access credentials.Credentials
}

func wantsBedrock(getenv func(string) string) bool {
	return getenv(bedrockRegion)+getenv(bedrockAPIKey)+getenv(bedrockAccessKey)+getenv(bedrockSecretKey)+getenv(bedrockSessionToken)+getenv(bedrockBaseURL) != ""
}

// newBedrock reads only remit's own variables, as AWS's usual ones often hold far wider rights.
func newBedrock(getenv func(string) string) (upstream, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	b := &bedrock{region: get(bedrockRegion), key: get(bedrockAPIKey), access: credentials.Credentials{
		AccessKeyID: get(bedrockAccessKey), SecretAccessKey: get(bedrockSecretKey), SessionToken: get(bedrockSessionToken),
	}}
	access := b.access.AccessKeyID + b.access.SecretAccessKey + b.access.SessionToken
	switch {
	case b.key != "" && access != "", b.key == "" && (b.access.AccessKeyID == "" || b.access.SecretAccessKey == ""):
		return nil, fmt.Errorf("the credential for Bedrock is missing or given twice: set either %s, or %s and %s", bedrockAPIKey, bedrockAccessKey, bedrockSecretKey)
	case strings.ContainsFunc(b.key+access, isUnprintable):
		return nil, errors.New("the credential for Bedrock holds a character that is not printable ASCII: set it again")
	case !isName(b.region, "-"):
		return nil, errors.New(bedrockRegion + " is not a region: set it to one such as us-east-1")
	}
	base, ok := parseConfidentialBase(cmp.Or(get(bedrockBaseURL), "https://bedrock-mantle."+b.region+".api.aws/anthropic"))
	if !ok {
		return nil, unusableBase(bedrockBaseURL)
	}
	b.base = base
	return b, nil
}

func (b *bedrock) variable() string { return apiKey }

// agentEnv puts Claude Code in its own mode for this service, in which it uses only what Bedrock has.
func (b *bedrock) agentEnv(baseURL string, dummy credential) []string {
	return []string{
		"CLAUDE_CODE_USE_MANTLE=1", "CLAUDE_CODE_SKIP_MANTLE_AUTH=1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL=" + baseURL,
		"AWS_REGION=" + b.region, dummy.asCustomHeader(),
	}
}

func (b *bedrock) send(ctx context.Context, out outbound) (*http.Response, credential, error) {
	target, body := b.base.JoinPath(out.path), out.body
	if !strings.Contains(out.model, bedrockVendor) && !strings.HasPrefix(out.model, "arn:") {
		fields := maps.Clone(out.fields)
		fields["model"] = encode(bedrockVendor + out.model)
		body = encode(fields)
	}
	// The secret key is never sent, so only the session token could be echoed.
	cred := credential{apiKey, cmp.Or(b.key, b.access.SessionToken)}
	if b.key != "" {
		cred.sign(out.header)
	} else if err := b.sign(ctx, target, out.header, body); err != nil {
		return nil, cred, err
	}
	resp, err := out.post(target, out.header, body)
	return resp, cred, err
}

func (b *bedrock) sign(ctx context.Context, target *url.URL, header http.Header, body []byte) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return err
	}
	service := "bedrock-mantle"
	if strings.Contains(target.Host, "bedrock-runtime") {
		service = "bedrock"
	}
	sum := sha256.Sum256(body)
	r.Header = header
	return sigv4.New().SignRequest(&sigv4.SignRequestInput{Request: r, PayloadHash: sum[:], Credentials: b.access, Service: service, Region: b.region})
}
