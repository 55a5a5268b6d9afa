package forge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"code.gitea.io/sdk/gitea"
)

// A giteaClient also serves Forgejo, which keeps this part of Gitea's API.
type giteaClient struct{ endpoint }

// call makes one request. The SDK takes a context for a whole client, so each gets its own.
func call[T any](ctx context.Context, g giteaClient, action string, request func(*gitea.Client) (T, *gitea.Response, error)) (answer T, err error) {
	client, err := gitea.NewClient(g.site, gitea.SetContext(ctx), gitea.SetHTTPClient(newHTTP()), gitea.SetToken(g.token), gitea.SetGiteaVersion(""))
	var reply *gitea.Response
	if err == nil {
		answer, reply, err = request(client)
	}
	if err == nil {
		return answer, nil
	}
	if reply != nil && reply.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%d %w", reply.StatusCode, err)
	}
	return answer, g.failure(action, err)
}

func (g giteaClient) Account(ctx context.Context) (string, error) {
	user, err := call(ctx, g, "learn whose the token is", (*gitea.Client).GetMyUserInfo)
	if err != nil {
		return "", err
	}
	return user.UserName, nil
}

// orNone takes a refusal with one of the statuses for an empty answer.
func orNone[T any](answer T, reply *gitea.Response, err error, statuses ...int) (none T, _ *gitea.Response, _ error) {
	if reply != nil && slices.Contains(statuses, reply.StatusCode) {
		return none, reply, nil
	}
	return answer, reply, err
}

func (g giteaClient) MayWrite(ctx context.Context, login string) (bool, error) {
	action := "learn what " + login + " may do"
	found, err := call(ctx, g, action, func(c *gitea.Client) (*gitea.CollaboratorPermissionResult, *gitea.Response, error) {
		found, reply, err := c.CollaboratorPermission(g.owner, g.name, login)
		return orNone(found, reply, err, http.StatusNotFound)
	})
	if err != nil || found == nil {
		return false, err
	}
	if found.Permission == gitea.AccessModeWrite {
		// Forgejo and older Giteas also say so of a team that can only write issues.
		direct, err := call(ctx, g, action, func(c *gitea.Client) (bool, *gitea.Response, error) { return c.IsCollaborator(g.owner, g.name, login) })
		if err != nil || direct {
			return direct, err
		}
	} else if writes(found.Permission) {
		return true, nil
	}
	// Only a team's members may ask who is in it.
	teams, err := call(ctx, g, action, func(c *gitea.Client) ([]*gitea.Team, *gitea.Response, error) {
		teams, reply, err := c.GetRepoTeams(g.owner, g.name)
		return orNone(teams, reply, err, http.StatusMethodNotAllowed) // A person's repository has none.
	})
	for _, team := range teams {
		if team == nil || !writes(gitea.AccessMode(team.UnitsMap["repo.code"])) {
			continue
		}
		member, err := call(ctx, g, action, func(c *gitea.Client) (*gitea.User, *gitea.Response, error) {
			member, reply, err := c.GetTeamMember(team.ID, login)
			return orNone(member, reply, err, http.StatusNotFound, http.StatusForbidden)
		})
		if err != nil || member != nil {
			return err == nil, err
		}
	}
	return false, err
}

func writes(mode gitea.AccessMode) bool {
	return mode == gitea.AccessModeWrite || mode == gitea.AccessModeAdmin || mode == gitea.AccessModeOwner
}

// Find reads the list, which comes newest first, since Gitea's look-up by branch takes no base with a slash.
func (g giteaClient) Find(ctx context.Context, branch string, since time.Time) (*PullRequest, error) {
	for page := 1; ; page++ {
		list, err := call(ctx, g, "list the pull requests", func(c *gitea.Client) ([]*gitea.PullRequest, *gitea.Response, error) {
			return c.ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{State: gitea.StateAll, ListOptions: gitea.ListOptions{Page: page, PageSize: 50}})
		})
		if err != nil || len(list) == 0 {
			return nil, err
		}
		for _, p := range list {
			// Name outlasts the branch, and Ref does not.
			if p != nil && p.Head != nil && p.Base != nil && p.Head.Name == branch && p.Head.RepoID == p.Base.RepoID {
				return fromGitea(p, nil)
			}
			if p == nil || p.Created == nil || p.Created.Before(since) {
				return nil, nil
			}
		}
	}
}

func (g giteaClient) Get(ctx context.Context, number int) (*PullRequest, error) {
	return fromGitea(call(ctx, g, "read the pull request", func(c *gitea.Client) (*gitea.PullRequest, *gitea.Response, error) {
		return c.GetPullRequest(g.owner, g.name, int64(number))
	}))
}

func (g giteaClient) Create(ctx context.Context, p Proposal) (*PullRequest, error) {
	return fromGitea(call(ctx, g, "open the pull request", func(c *gitea.Client) (*gitea.PullRequest, *gitea.Response, error) {
		return c.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Head: p.Branch, Base: p.Base, Title: p.Title, Body: p.Body})
	}))
}

func (g giteaClient) SetBody(ctx context.Context, number int, body string) error {
	_, err := call(ctx, g, "update the pull request", func(c *gitea.Client) (*gitea.PullRequest, *gitea.Response, error) {
		return c.EditPullRequest(g.owner, g.name, int64(number), gitea.EditPullRequestOption{Body: &body})
	})
	return err
}

func (g giteaClient) Comment(ctx context.Context, number int, text string) error {
	_, err := call(ctx, g, "comment", func(c *gitea.Client) (*gitea.Comment, *gitea.Response, error) {
		return c.CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: text})
	})
	return err
}

func fromGitea(p *gitea.PullRequest, err error) (*PullRequest, error) {
	if err != nil {
		return nil, err
	}
	return &PullRequest{int(p.Index), p.HTMLURL, stateOf(p.State == gitea.StateOpen, p.HasMerged)}, nil
}
