// Package forge talks to GitHub, and to Gitea or Forgejo, through their Go clients.
//
// [Clients.Open] returns the [Client] of one repository. [ReadEvent] checks and
// reads what a forge's webhook sends, and [Report.Markdown] words a pull request.
// It keeps no state of its own and decides nothing. No error holds a token.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/daemon/api"
)

const callTimeout = 30 * time.Second

// A PullRequest is one as the forge has it. Its State is open, merged or closed.
type PullRequest struct {
	Number int
	URL    string
	State  api.PullRequestState
}

// A Proposal asks for a pull request from one branch of the repository into another.
type Proposal struct{ Branch, Base, Title, Body string }

// A Client acts on one repository. Each of its errors is an [*Error].
type Client interface {
	// Account returns the login of the token's holder.
	Account(ctx context.Context) (string, error)
	// MayWrite reports whether an account can push to the repository.
	MayWrite(ctx context.Context, login string) (bool, error)
	// Find returns a branch's pull request, in any state, or nil. None older than since counts.
	Find(ctx context.Context, branch string, since time.Time) (*PullRequest, error)
	Get(ctx context.Context, number int) (*PullRequest, error)
	Create(ctx context.Context, p Proposal) (*PullRequest, error)
	// SetBody replaces the text of a pull request.
	SetBody(ctx context.Context, number int, body string) error
	// Comment writes on an issue or a pull request.
	Comment(ctx context.Context, number int, text string) error
}

// An Error is a call that failed.
type Error struct {
	Message string
	// RetryAt is when a rate limit ends. It is zero for any other failure.
	RetryAt time.Time
}

func (e *Error) Error() string { return e.Message }

// RetryAt returns the end of the rate limit that caused err, or else the zero time.
func RetryAt(err error) time.Time {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.RetryAt
	}
	return time.Time{}
}

// An address is a repository's URL in its parts. The site may have a path.
type address struct{ site, owner, name string }

func parseAddress(repo string) (address, error) {
	u, err := url.Parse(strings.TrimSuffix(repo, ".git"))
	if err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		if parts := strings.Split(u.Path, "/"); len(parts) >= 3 {
			last := len(parts) - 1
			u.Path = strings.Join(parts[:last-1], "/")
			return address{u.String(), parts[last-1], parts[last]}, nil
		}
	}
	return address{}, errors.New("that is no repository on a forge: give a URL such as https://github.com/OWNER/NAME")
}

// Key is the same for each spelling of a repository's URL that a forge takes.
func Key(repo string) string { return strings.TrimSuffix(strings.ToLower(repo), ".git") }

// Clients makes the clients of repositories. It keeps them, since one of GitHub remembers a rate limit.
type Clients struct {
	// Tokens holds each token under the name of its variable.
	Tokens map[string]string
	made   sync.Map
}

// Credentials returns the URL of a repository's forge, and the token for it.
func (c *Clients) Credentials(repo api.NewRepo) (site, token string, err error) {
	at, err := parseAddress(repo.URL)
	token = c.Tokens[repo.TokenVariable]
	if err == nil && token == "" {
		err = fmt.Errorf("remitd has no token for %s: start it with $%s set", repo.URL, repo.TokenVariable)
	}
	return at.site, token, err
}

// Open returns the client of a repository. It makes no call.
func (c *Clients) Open(repo api.NewRepo) (Client, error) {
	if made, ok := c.made.Load(repo); ok {
		return made.(Client), nil
	}
	_, token, err := c.Credentials(repo)
	if err != nil {
		return nil, err
	}
	at, _ := parseAddress(repo.URL) // Credentials has read it.
	base := endpoint{address: at, token: token}
	var client Client = giteaClient{base}
	if repo.Forge == api.GitHub {
		if client, err = newGitHub(base); err != nil {
			return nil, err
		}
	}
	c.made.Store(repo, client)
	return client, nil
}

// An endpoint is what both kinds of client need.
type endpoint struct {
	address
	token string
}

// newHTTP returns a client that follows no redirect, which could carry the token to another host, or turn a POST into a GET.
func newHTTP() *http.Client {
	return &http.Client{Timeout: callTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("the forge redirects: if the repository has moved, connect its new URL")
	}}
}

// failure words err as one short line. A proxy's reply may quote the request, and so the token.
func (e endpoint) failure(action string, err error) *Error {
	cause := safetext.Line(strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), e.token, "[token]")), " "))
	return &Error{Message: fmt.Sprintf("cannot %s: %.300s", action, cause)}
}

func stateOf(open, merged bool) api.PullRequestState {
	switch {
	case merged:
		return api.PullRequestMerged
	case open:
		return api.PullRequestOpen
	}
	return api.PullRequestClosed
}
