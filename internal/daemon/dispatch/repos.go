package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/repourl"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/forge"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// Connect lets remitd use a forge's token for a repository. One that is connected already keeps its ID and its secret.
func (d *Dispatcher) Connect(ctx context.Context, c Caller, n api.NewRepo) (repo api.Repo, err error) {
	if err := c.need(api.Administrator); err != nil {
		return repo, err
	}
	if repo.NewRepo, err = checkRepo(d.db.Read(ctx), n); err != nil {
		return repo, err
	}
	if repo.Account, err = d.tryToken(ctx, repo.NewRepo); err != nil {
		return api.Repo{}, err
	}
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		known, err := connected(tx.View, repo.URL)
		if err != nil {
			return err
		}
		known = cmp.Or(known, &api.Repo{ID: record.NewID(), Secret: strings.ToLower(rand.Text()), CreatedBy: c.Name, Created: now()})
		known.NewRepo, known.Account = repo.NewRepo, repo.Account
		repo = *known
		return tx.SaveRepo(repo)
	})
	repo.EventsURL = d.eventsURL(repo)
	return repo, err
}

// checkRepo returns n with its defaults.
func checkRepo(v store.View, n api.NewRepo) (_ api.NewRepo, err error) {
	const maxLabel = 50
	if n.URL, err = repourl.Clean(strings.TrimSpace(n.URL)); err != nil {
		return n, invalid("url: %v", err)
	}
	if strings.HasPrefix(n.URL, "https://github.com/") {
		n.Forge = cmp.Or(n.Forge, api.GitHub)
	}
	n.TokenVariable = cmp.Or(n.TokenVariable, api.ForgeTokenVariable)
	switch {
	case n.Forge == "":
		return n, invalid("only github.com is known by its URL: give the forge as github, gitea or forgejo")
	case !slices.Contains([]api.Forge{api.GitHub, api.Gitea, api.Forgejo}, n.Forge):
		return n, invalid("forge is %.40q: use github, gitea or forgejo", n.Forge)
	case !strings.HasPrefix(n.TokenVariable, api.ForgeTokenVariable): // It may be the token itself, so it is not repeated.
		return n, invalid("token_variable names a variable of remitd that starts with %s, which no agent is given: rename yours", api.ForgeTokenVariable)
	case n.Agent == "" && n.Label != "":
		return n, invalid("a label needs an agent for the projects that it starts: name one")
	case n.Agent == "":
		return n, nil
	}
	def, err := loadAgent(v, n.Agent)
	if err == nil && !def.PullRequest {
		err = invalid("%s opens no pull requests: put pull_request: true in its file, or name another agent", n.Agent)
	}
	n.Label = cmp.Or(strings.TrimSpace(n.Label), "remit")
	return n, cmp.Or(err, checkLine("label", n.Label, maxLabel))
}

// tryToken returns whose the token is, if it can do what will be asked of it.
func (d *Dispatcher) tryToken(ctx context.Context, repo api.NewRepo) (account string, err error) {
	client, err := d.forges.Open(repo)
	if err != nil {
		return "", invalid("%v", err)
	}
	writes := false
	if account, err = client.Account(ctx); err == nil {
		writes, err = client.MayWrite(ctx, account)
	}
	if err != nil {
		return "", invalid("%v: check the URL, the kind of forge, and $%s", err, repo.TokenVariable)
	} else if !writes {
		return "", invalid("the token is that of %.100s, who cannot write to %s: check the URL, and give that account access", account, repo.URL)
	}
	// Gitea tells only a repository's administrators what others may do. Any name but its own shows that.
	if repo.Agent != "" && repo.Forge != api.GitHub {
		if _, err := client.MayWrite(ctx, "ghost"); err != nil {
			return "", invalid("%.100s cannot learn who may write to %s, which events need: make that account an administrator of the repository", account, repo.URL)
		}
	}
	return account, nil
}

// pageURL returns the address of a path of the page or the API.
func (d *Dispatcher) pageURL(path string) string {
	return strings.TrimSuffix(d.config.PageURL, "/") + path
}

func (d *Dispatcher) taskURL(id string) string { return d.pageURL("/#/tasks/" + id) }

func (d *Dispatcher) eventsURL(repo api.Repo) string {
	return d.pageURL("/v1/repos/" + repo.ID + "/events")
}

// Repos lists the connected repositories.
func (d *Dispatcher) Repos(ctx context.Context, c Caller) (list api.Repos, err error) {
	if err = c.need(api.Viewer); err == nil {
		list.Repos, err = d.db.Read(ctx).Repos()
	}
	for i, repo := range list.Repos {
		list.Repos[i].Secret, list.Repos[i].EventsURL = "", d.eventsURL(repo)
	}
	return list, err
}

// Disconnect ends the use of the token for a repository, and the events from it.
func (d *Dispatcher) Disconnect(ctx context.Context, c Caller, id string) error {
	if err := c.need(api.Administrator); err != nil {
		return err
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Repo(id); err != nil {
			return missing(err, "repository", id, "remit repo list")
		}
		return tx.DeleteRepo(id)
	})
}

// connected returns the connected repository with the given URL, or nil.
func connected(v store.View, url string) (*api.Repo, error) {
	repos, err := v.Repos()
	if i := slices.IndexFunc(repos, func(r api.Repo) bool { return forge.Key(r.URL) == forge.Key(url) }); i >= 0 {
		return &repos[i], nil
	}
	return nil, err
}

func notConnected(url, why string) error {
	return withCommand("remit repo connect", invalid("%s, and %s is not a connected repository: name one by its https URL, or have an administrator connect it", why, url))
}

// clonesFor returns the manager for a repository, with the forge's token if that is connected.
func (d *Dispatcher) clonesFor(repo *api.Repo) (clones project.Manager, err error) {
	clones = d.clones
	if repo == nil {
		return clones, nil
	}
	if clones.Site, clones.Token, err = d.forges.Credentials(repo.NewRepo); err != nil {
		return clones, invalid("%v", err)
	}
	return clones, nil
}
