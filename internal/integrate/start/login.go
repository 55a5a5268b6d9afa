package start

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

const (
	// refreshEarly is how long before its end a token is replaced.
	refreshEarly   = 2 * time.Minute
	refreshTimeout = 30 * time.Second
)

// A loginFunc is [gateway.Service.Login].
type loginFunc = func(ctx context.Context, client *http.Client, refused string) (gateway.Login, error)

func fixed(login gateway.Login) loginFunc {
	return func(context.Context, *http.Client, string) (gateway.Login, error) { return login, nil }
}

// A subscription is an OAuth login in a file of the agent's. remit keeps the file
// current, since a refresh ends the earlier token, which the agent outside also uses.
type subscription struct {
	agent, path string
	// The places in the file. expiry holds milliseconds. Without it, the access token is a JWT that has its own.
	access, refresh, expiry, idToken, refreshed configfile.Path
	tokenURL                                    string
	// client returns the id and any secret with which the agent names itself.
	client func() (id, secret string, err error)
}

func (s subscription) exists() bool {
	file, err := readSettings(s.path)
	return err == nil && file.text(s.access...) != ""
}

func (s subscription) login(ctx context.Context, client *http.Client, refused string) (gateway.Login, error) {
	token, err := s.token(ctx, client, refused)
	if err != nil {
		err = fmt.Errorf("cannot renew the login in %s: %w: log in to %s again, outside remit", s.path, err, s.agent)
	}
	return gateway.Login{Secret: token, Subscription: true}, err
}

func (s subscription) token(ctx context.Context, client *http.Client, refused string) (string, error) {
	// The lock is on the folder, because the file gets replaced.
	dir, err := os.Open(filepath.Dir(s.path))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if err := state.Lock(dir); err != nil {
		return "", err
	}
	file, err := readSettings(s.path)
	if err != nil {
		return "", err
	}
	token, ends := file.text(s.access...), s.end(file)
	if token != "" && token != refused && (ends.IsZero() || time.Until(ends) > refreshEarly) {
		return token, nil
	}
	if file.text(s.refresh...) == "" {
		return "", errors.New("it has no refresh token")
	}
	// Once the provider has the request, its answer is the only valid login.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
	defer cancel()
	fresh, err := s.exchange(ctx, client, file.text(s.refresh...))
	if err != nil {
		return "", err
	}
	return fresh.Access, s.save(file[0], fresh)
}

// end returns when the access token ends, or the zero time.
func (s subscription) end(file settings) time.Time {
	var milliseconds float64
	parts := strings.Split(file.text(s.access...), ".")
	if s.expiry != nil {
		file.get(&milliseconds, s.expiry...)
	} else if len(parts) == 3 {
		var claims struct{ Exp float64 }
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // Without an end, the provider says when.
		milliseconds = claims.Exp * 1000
	}
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(milliseconds))
}

type tokens struct {
	Access   string  `json:"access_token"`
	Refresh  string  `json:"refresh_token"`
	ID       string  `json:"id_token"`
	Lifetime float64 `json:"expires_in"`
}

func (s subscription) exchange(ctx context.Context, client *http.Client, refreshToken string) (fresh tokens, err error) {
	id, secret, err := s.client()
	if err != nil {
		return fresh, err
	}
	body := configfile.Encode(struct {
		Grant   string `json:"grant_type"`
		Refresh string `json:"refresh_token"`
		ID      string `json:"client_id"`
		Secret  string `json:"client_secret,omitempty"`
	}{"refresh_token", refreshToken, id, secret})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.tokenURL, bytes.NewReader(body))
	if err != nil {
		return fresh, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return fresh, err
	}
	defer resp.Body.Close()
	// The answer may repeat the token, so none of it goes into the error.
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&fresh)
	if err != nil || resp.StatusCode != http.StatusOK || fresh.Access == "" {
		return fresh, fmt.Errorf("the provider gave no token (status %d)", resp.StatusCode)
	}
	return fresh, nil
}

func (s subscription) save(file *configfile.File, fresh tokens) error {
	var errs []error
	set := func(path configfile.Path, value any) {
		if path != nil && value != "" {
			errs = append(errs, file.Set(path, configfile.Encode(value)))
		}
	}
	set(s.access, fresh.Access)
	set(s.refresh, fresh.Refresh)
	set(s.idToken, fresh.ID)
	set(s.expiry, time.Now().Add(time.Duration(cmp.Or(fresh.Lifetime, 3600))*time.Second).UnixMilli())
	set(s.refreshed, time.Now().UTC().Format(time.RFC3339))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	info, _ := os.Stat(path) // Without it, the file is private.
	return safefile.WriteFile(path, file.Bytes(), safefile.Options{Like: info, Sync: true})
}

func publicClient(id string) func() (string, string, error) {
	return func() (string, string, error) { return id, "", nil }
}
