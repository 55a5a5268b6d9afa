package gateway

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"

	"github.com/remit/remit/internal/base/safefile"
)

const (
	serviceAccount = "service_account"
	authorizedUser = "authorized_user"
	googleScope    = "https://www.googleapis.com/auth/cloud-platform"
	maxGoogleFile  = 64 << 10
	// renewEarly is how long before its end a token is replaced.
	renewEarly   = time.Minute
	tokenTimeout = 30 * time.Second
)

// A googleFile holds the credentials of a service account or of a person.
type googleFile struct {
	Type         string `json:"type"`
	Project      string `json:"project_id"`
	QuotaProject string `json:"quota_project_id"`
	Universe     string `json:"universe_domain"`
	TokenURL     string `json:"token_uri"`

	Email string `json:"client_email"`
	Key   string `json:"private_key"`
	KeyID string `json:"private_key_id"`

	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

func readGoogleFile(path string) (*googleFile, error) {
	data, err := safefile.ReadFile(path, maxGoogleFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w: name a credentials file of at most %d KiB", path, err, maxGoogleFile>>10)
	}
	f := new(googleFile)
	if json.Unmarshal(data, f) != nil { // Its error would quote the file.
		return nil, fmt.Errorf("%s is not credentials in JSON: get the file from Google again", path)
	}
	f.TokenURL = cmp.Or(f.TokenURL, "https://oauth2.googleapis.com/token")
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return f, nil
}

func (f *googleFile) check() error {
	_, usable := parseConfidentialBase(f.TokenURL)
	switch {
	case f.Type != serviceAccount && f.Type != authorizedUser:
		return fmt.Errorf("is of type %.40q: use %s or %s, since the others can run programs and call further addresses", f.Type, serviceAccount, authorizedUser)
	case f.Type == serviceAccount && (f.Email == "" || !isRSAKey(f.Key)):
		return errors.New("lacks client_email or an RSA private_key: get the file from Google again")
	case f.Type == authorizedUser && (f.ClientID == "" || f.ClientSecret == "" || f.RefreshToken == ""):
		return errors.New("lacks client_id, client_secret or refresh_token: get the file from Google again")
	case f.Universe != "" && f.Universe != "googleapis.com":
		return errors.New("has another universe_domain: use credentials for googleapis.com")
	case f.QuotaProject != "" && !isName(f.QuotaProject, "-.:"):
		return errors.New("has a quota_project_id that is no project's ID: correct or remove it")
	case !usable:
		return errors.New("has a token_uri that is not usable: write it as https://host[:port]/path")
	}
	return nil
}

func isRSAKey(text string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return false
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	_, ok := key.(*rsa.PrivateKey)
	return ok && err == nil
}

func (f *googleFile) source(ctx context.Context) oauth2.TokenSource {
	if f.Type == serviceAccount {
		c := jwt.Config{Email: f.Email, PrivateKey: []byte(f.Key), PrivateKeyID: f.KeyID, Scopes: []string{googleScope}, TokenURL: f.TokenURL}
		return c.TokenSource(ctx)
	}
	c := oauth2.Config{ClientID: f.ClientID, ClientSecret: f.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: f.TokenURL, AuthStyle: oauth2.AuthStyleInParams}}
	return c.TokenSource(ctx, &oauth2.Token{RefreshToken: f.RefreshToken})
}

// googleTokens trades the credentials for access tokens, and keeps the latest.
// Unlike oauth2's own cache, it can be cancelled and told of a rejected token.
type googleTokens struct {
	file      *googleFile
	transport http.RoundTripper
	// lock is held by whoever uses latest. A wait for it can be cancelled.
	lock   chan struct{}
	latest *oauth2.Token
}

// get returns a token that has time left, and fetches one if the latest is the rejected one.
func (g *googleTokens) get(ctx context.Context, rejected string) (string, error) {
	select {
	case g.lock <- struct{}{}:
		defer func() { <-g.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if t := g.latest; t != nil && t.AccessToken != rejected && (t.Expiry.IsZero() || time.Until(t.Expiry) > renewEarly) {
		return t.AccessToken, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	client := &http.Client{
		Transport:     boundTransport{ctx, g.transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token, err := g.file.source(context.WithValue(ctx, oauth2.HTTPClient, client)).Token()
	if err != nil {
		return "", explainSignIn(err)
	}
	if token.AccessToken == "" || strings.ContainsFunc(token.AccessToken, isUnprintable) {
		return "", refuse(http.StatusBadGateway, "cannot sign in to Google: its answer holds no usable token")
	}
	g.latest = token
	return token.AccessToken, nil
}

// explainSignIn tells the agent of a failure. Of the answer, which may echo
// the credentials, it repeats only the status and a standard error code.
func explainSignIn(err error) error {
	failure, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return refuse(http.StatusBadGateway, "cannot sign in to Google: "+err.Error())
	}
	var answer struct{ Error string }
	_ = json.Unmarshal(failure.Body, &answer) // Without a code, the status stands alone.
	switch answer.Error {
	case "invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "unauthorized_client", "access_denied":
	default:
		answer.Error = fmt.Sprint("status ", failure.Response.StatusCode)
	}
	switch failure.Response.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		// Agents give up at once on this status.
		return refuse(http.StatusForbidden, "Google refuses the credentials ("+answer.Error+"): renew the file, and check this machine's clock")
	}
	return refuse(http.StatusBadGateway, "cannot sign in to Google: "+answer.Error)
}

// A boundTransport gives requests a context, which the jwt package does not.
type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(r.WithContext(t.ctx))
}
