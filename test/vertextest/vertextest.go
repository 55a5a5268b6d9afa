// Package vertextest is a fake of Vertex AI and its token endpoint, for tests. Call [NewVertex].
package vertextest

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It reads what the jwt package beside it writes.
)

const (
	// VertexProject is the project in a [Vertex]'s credentials.
	VertexProject = "test-project"
	// VertexToken starts every access token.
	VertexToken = "dummy-access-token-"

	vertexEmail   = "agent@example.test"
	vertexRefresh = "dummy-refresh-token"
)

// A Vertex is an [http.Handler] that plays Google's token endpoint, and
// Vertex AI in front of a model. It checks credentials and the shape of requests.
type Vertex struct {
	// Lifetime is that of new tokens.
	Lifetime time.Duration
	// UnknownBeta is a beta that it refuses.
	UnknownBeta string

	model http.Handler
	key   *rsa.PrivateKey

	mu      sync.Mutex
	issued  int
	valid   []string
	methods []string
}

// NewVertex returns a Vertex with a key of its own.
func NewVertex(model http.Handler) (*Vertex, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	return &Vertex{Lifetime: time.Hour, model: model, key: key}, err
}

// ServiceAccount returns a credentials file for the Vertex that is served at url.
func (v *Vertex) ServiceAccount(url string) string {
	der, _ := x509.MarshalPKCS8PrivateKey(v.key) // It knows RSA keys.
	return fmt.Sprintf(`{"type":"service_account","project_id":%q,"client_email":%q,"private_key":%q,"token_uri":%q}`,
		VertexProject, vertexEmail, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), url+"/token")
}

// AuthorizedUser is [Vertex.ServiceAccount] for a person.
func (v *Vertex) AuthorizedUser(url string) string {
	return fmt.Sprintf(`{"type":"authorized_user","quota_project_id":%q,"client_id":"id","client_secret":"secret","refresh_token":%q,"token_uri":%q}`,
		VertexProject, vertexRefresh, url+"/token")
}

// Issued returns the number of tokens so far.
func (v *Vertex) Issued() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.issued
}

// Revoke ends all tokens.
func (v *Vertex) Revoke() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.valid = nil
}

// Methods returns what was called with a valid token, as "REGION/MODEL:METHOD".
func (v *Vertex) Methods() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.methods)
}

func (v *Vertex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", v.issue)
	mux.HandleFunc("POST /v1/projects/"+VertexProject+"/locations/{region}/publishers/anthropic/models/{method}", v.predict)
	mux.ServeHTTP(w, r)
}

func (v *Vertex) issue(w http.ResponseWriter, r *http.Request) {
	if !v.grants(r) {
		reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": r.PostForm.Encode()})
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.issued++
	token := fmt.Sprint(VertexToken, v.issued)
	v.valid = append(v.valid, "Bearer "+token)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%.0f}`, token, v.Lifetime.Seconds())
}

func (v *Vertex) grants(r *http.Request) bool {
	form := r.PostFormValue
	if form("grant_type") == "refresh_token" {
		return form("refresh_token") == vertexRefresh && form("client_id") == "id" && form("client_secret") == "secret"
	}
	claims, err := jws.Decode(form("assertion"))
	return form("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
		err == nil && jws.Verify(form("assertion"), &v.key.PublicKey) == nil &&
		claims.Iss == vertexEmail && claims.Aud == "http://"+r.Host+"/token" && claims.Exp > time.Now().Unix() &&
		claims.Scope == "https://www.googleapis.com/auth/cloud-platform"
}

func (v *Vertex) admits(r *http.Request) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	ok := slices.Contains(v.valid, r.Header.Get("Authorization")) && r.Header.Get("X-Api-Key") == ""
	if ok {
		v.methods = append(v.methods, r.PathValue("region")+"/"+r.PathValue("method"))
	}
	return ok
}

func (v *Vertex) predict(w http.ResponseWriter, r *http.Request) {
	var fields map[string]json.RawMessage
	err := json.NewDecoder(r.Body).Decode(&fields)
	model, method, _ := strings.Cut(r.PathValue("method"), ":")
	counts := model == "count-tokens"
	want := "rawPredict"
	if string(fields["stream"]) == "true" {
		want = "streamRawPredict"
	}
	switch {
	case !v.admits(r):
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `[{"error":{"code":401,"message":"no valid token","status":"UNAUTHENTICATED"}}]`)
	case err != nil || method != want || r.URL.RawQuery != "" ||
		string(fields["anthropic_version"]) != `"vertex-2023-10-16"` || counts != (fields["model"] != nil):
		fail(w, http.StatusBadRequest, "this is no request for Vertex AI")
	case v.UnknownBeta != "" && strings.Contains(r.Header.Get("Anthropic-Beta"), v.UnknownBeta):
		fail(w, http.StatusBadRequest, "Unexpected value(s) `"+v.UnknownBeta+"` for the `anthropic-beta` header.")
	default:
		plain := r.Clone(r.Context())
		plain.URL.Path = "/v1/messages/count_tokens"
		if !counts {
			plain.URL.Path, fields["model"] = "/v1/messages", fmt.Appendf(nil, "%q", strings.Replace(model, "@", "-", 1))
		}
		body, _ := json.Marshal(fields) // Each field is JSON.
		plain.Body = io.NopCloser(bytes.NewReader(body))
		v.model.ServeHTTP(w, plain)
	}
}

func fail(w http.ResponseWriter, status int, text string) {
	reply(w, status, json.RawMessage(fmt.Sprintf(`{"type": "error", "error": {"type": "api_error", "message": %q}}`, text)))
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // The client may hang up.
}
