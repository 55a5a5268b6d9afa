package forge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/go-github/v93/github"
)

type githubClient struct {
	endpoint
	api *github.Client
}

func newGitHub(e endpoint) (Client, error) {
	options := []github.ClientOptionsFunc{github.WithHTTPClient(newHTTP()), github.WithAuthToken(e.token)}
	if e.site != "https://github.com" {
		options = append(options, github.WithEnterpriseURLs(e.site, e.site))
	}
	client, err := github.NewClient(options...)
	return githubClient{e, client}, err
}

// explain follows GitHub's advice: wait until the time that it names, or else for a minute.
func (g githubClient) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	failure := g.failure(action, err)
	if primary, ok := errors.AsType[*github.RateLimitError](err); ok {
		failure.RetryAt = primary.Rate.Reset.Time
	} else if secondary, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		failure.RetryAt = time.Now().Add(time.Minute)
		if secondary.RetryAfter != nil {
			failure.RetryAt = time.Now().Add(*secondary.RetryAfter)
		}
	}
	return failure
}

func (g githubClient) Account(ctx context.Context) (string, error) {
	user, _, err := g.api.Users.Get(ctx, "")
	return user.GetLogin(), g.explain("learn whose the token is", err)
}

func (g githubClient) MayWrite(ctx context.Context, login string) (bool, error) {
	level, reply, err := g.api.Repositories.GetPermissionLevel(ctx, g.owner, g.name, login)
	if err != nil && reply != nil && reply.StatusCode == http.StatusNotFound {
		return false, nil
	}
	// GitHub gives the role maintain as write, and triage as read.
	return level.GetPermission() == "write" || level.GetPermission() == "admin", g.explain("learn what "+login+" may do", err)
}

func (g githubClient) Find(ctx context.Context, branch string, _ time.Time) (*PullRequest, error) {
	for found, err := range g.api.PullRequests.ListIter(ctx, g.owner, g.name, &github.PullRequestListOptions{State: "all", Head: g.owner + ":" + branch}) {
		if err != nil {
			return nil, g.explain("list the pull requests", err)
		}
		// A fork can have a branch of the same name.
		if found.GetHead().GetRef() == branch && found.GetHead().GetRepo().GetID() == found.GetBase().GetRepo().GetID() {
			return fromGitHub(found), nil
		}
	}
	return nil, nil
}

func (g githubClient) Get(ctx context.Context, number int) (*PullRequest, error) {
	found, _, err := g.api.PullRequests.Get(ctx, g.owner, g.name, number)
	return fromGitHub(found), g.explain("read the pull request", err)
}

func (g githubClient) Create(ctx context.Context, p Proposal) (*PullRequest, error) {
	made, _, err := g.api.PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{Head: p.Branch, Base: p.Base, Title: &p.Title, Body: &p.Body})
	return fromGitHub(made), g.explain("open the pull request", err)
}

func (g githubClient) SetBody(ctx context.Context, number int, body string) error {
	_, _, err := g.api.PullRequests.Edit(ctx, g.owner, g.name, number, &github.PullRequest{Body: &body})
	return g.explain("update the pull request", err)
}

func (g githubClient) Comment(ctx context.Context, number int, text string) error {
	_, _, err := g.api.Issues.CreateComment(ctx, g.owner, g.name, number, github.IssueCommentRequest{Body: text})
	return g.explain("comment", err)
}

func fromGitHub(p *github.PullRequest) *PullRequest {
	if p == nil {
		return nil
	}
	// A list has only the time of a merge.
	return &PullRequest{p.GetNumber(), p.GetHTMLURL(), stateOf(p.GetState() == "open", p.MergedAt != nil)}
}
