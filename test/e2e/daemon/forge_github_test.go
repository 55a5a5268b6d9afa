//go:build linux

package daemon

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/test/e2e"
)

// deliver posts an event of acme/shop as GitHub would, and returns the answer.
func (d *daemon) deliver(repo api.Repo, sender, fields string) string {
	d.Helper()
	body := fmt.Sprintf(`{"repository": {"full_name": "acme/shop"}, "sender": {"login": %q}, %s}`, sender, fields)
	mac := hmac.New(sha256.New, []byte(repo.Secret))
	mac.Write([]byte(body))
	request := e2e.Must(http.NewRequestWithContext(d.Context(), http.MethodPost, repo.EventsURL, strings.NewReader(body)))(d)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	d.Check(err)
	defer response.Body.Close()
	return string(e2e.Must(io.ReadAll(response.Body))(d))
}

func commentOn(number, id int, text string) string {
	return fmt.Sprintf(`"action": "created", "issue": {"number": %d, "state": "open", "pull_request": {}}, "comment": {"html_url": "#issuecomment-%d", "body": %q}`, number, id, text)
}

// obeyLast is [obey] for the latest line that [shellTask] made.
const obeyLast = `eval "$(sed -n 's/^.*RUN: //p' | tail -n 1)"`

func TestPullRequestOnGitHub(t *testing.T) {
	onBothDatabases(t, func(f *fixture, database string) {
		f.makeSource()
		g := f.startGitHub()
		d := f.startDaemon(database)
		d.putScript("fixer", obeyLast, "pull_request: true", "commit_author: Bot <bot@example.test>")
		f.WantSaid(f.Remit("project", "create", "--agent=fixer", g.repo, "work"), 125, "not a connected repository")
		f.WantSaid(f.Remit("repo", "connect", g.repo), 125, "github, gitea or forgejo")
		f.WantSaid(f.Remit("repo", "connect", g.repo, "--forge=github", "--token-variable=REMIT_FORGE_TOKEN_2"), 125, "start it with $REMIT_FORGE_TOKEN_2 set")
		f.WantSaid(f.Remit("repo", "connect", g.repo+"s", "--forge=github"), 125, "cannot write")
		repo := e2e.PrintedJSON[api.Repo](f.Fixture, "repo", "connect", g.repo, "--forge=github", "--agent=fixer")
		f.WantTexts("the list", f.Succeed("repo", "list", "--json"), g.repo, "!"+repo.Secret)
		heard := d.listen()

		labelled := `"action": "labeled", "label": {"name": "Remit"}, "issue": {"number": 1, "state": "open", "title": "Renew",
			"body": "RUN: echo new >file; git commit -qam mine"}`
		f.WantIn(d.deliver(api.Repo{EventsURL: repo.EventsURL, Secret: "guess"}, "maria", labelled), "not signed")
		f.WantIn(d.deliver(repo, "helper", labelled), "no write access")
		f.WantIn(d.deliver(repo, "stranger", labelled), "no write access")
		f.WantIn(d.deliver(repo, "maria", commentOn(55, 1, "/remit go")), "refused", "not that of one of its projects")

		// The pull request is made, a fork's comes before it in the list, and the answer is a proxy's error.
		lostAnswer := func(w http.ResponseWriter, r *http.Request) {
			g.open(w, r)
			fork := *g.pulls[0]
			fork.Number, fork.Head.Repo.ID = 101, 2
			g.pulls = append(g.pulls, &fork)
			http.Error(w, fmt.Sprintf(`{"message": "no upstream for %s"}`, r.Header.Get("Authorization")), http.StatusBadGateway)
		}
		g.locked(func() {
			g.faults = map[string][]http.HandlerFunc{permissionRoute: {g.primaryLimit}, listRoute: {g.primaryLimit}, openRoute: {g.secondaryLimit, lostAnswer}}
		})
		f.WantIn(d.deliver(repo, "maria", labelled), "postponed")
		p := d.awaitPullRequest(d.onlyProject().ID, api.PullRequestOpen)
		f.WantIn(d.deliver(repo, "maria", labelled), "repeated")
		f.WantIn(d.deliver(repo, "maria", labelled+`, "again": true`), "repeated", p.ID)
		heard(api.NoticeTriggered, api.NoticeDone, api.NoticeNotOpened, api.NoticeOpened)
		f.WantTexts("the log", d.logged(), "no upstream for Bearer [token]", "!"+githubToken)

		// A person adds to the branch, and the base moves.
		f.Unconfined(`git fetch -q; git checkout -q ` + p.OwnBranch + `; echo hers >hers; git add .; git commit -qm hers
			git checkout -q main; echo moved >moved; git add .; git commit -qm moved; git push -q origin main ` + p.OwnBranch)
		f.Succeed("project", "follow-up", "--follow", p.ID, shellTask("echo more >>file"))
		f.Eventually("the push to fail", func() bool { return d.project(p.ID).PullRequest.Error != "" })
		f.WantTexts("remit project show", f.Succeed("project", "show", p.ID), "/pull/100, without the latest work: others have pushed", "--update-base")
		if strings.HasPrefix(database, "sqlite") {
			b := d.openPage()
			b.signIn(d.token)
			b.visit("tasks/"+p.Task, "#100 is open, without the latest work", "others have pushed")
			b.see(`a[href="`+g.repo+`/pull/100"]`, "#100")
		}
		f.WantIn(d.deliver(repo, "maria", commentOn(100, 2, "/remit Gather\r\nRUN: cat hers moved >both")), "followed_up")
		d.await(p.Task, api.Done)
		d.awaitPullRequest(p.ID, api.PullRequestOpen)
		f.WantTexts("the branch", f.Unconfined("git fetch -q; git log --format='%an %s' origin/"+p.OwnBranch+"; git show origin/"+p.OwnBranch+":both origin/"+p.OwnBranch+":file"),
			"Bot Gather", "Test hers", "Test moved", "Bot mine", "!Test mine", "hers\nmoved\nnew\nmore")

		g.locked(func() {
			if len(g.pulls) != 2 || len(g.comments) != 3 || g.early > 0 {
				f.Errorf("there are %d pull requests, the comments %q, and %d requests during a rate limit", len(g.pulls), g.comments, g.early)
			}
			if g.gitsSeen == 0 {
				f.Error("no process of git was searched for the token")
			}
			f.WantTexts("its text", g.pulls[0].Body, "created both", "!created moved", "Nobody has reviewed", "no `verify` command")
			g.pulls[0].State, g.pulls[0].MergedAt = "closed", new(time.Now())
		})
		f.WantIn(d.deliver(repo, "maria", `"action": "closed", "pull_request": {"number": 100}`), "noted")
		d.awaitPullRequest(p.ID, api.PullRequestMerged)
		f.WantIn(d.deliver(repo, "maria", commentOn(100, 3, "/remit more")), "refused", "is merged")

		for script, want := range map[string]string{"false": "has failed", "true": "without a pull request"} {
			f.WantIn(d.deliver(repo, "maria", fmt.Sprintf(`"action": "labeled", "label": {"name": "remit"}, "issue": {"number": %d, "body": "RUN: %s"}`, len(script), script)), "started")
			f.Eventually("the answer that it "+want, func() (found bool) {
				g.locked(func() { found = strings.Contains(strings.Join(g.comments, "\n"), want) })
				return found
			})
		}

		undone := []string{"project", "create", "--agent=fixer", "--unless-open=undone", g.repo, shellTask("git commit -q --allow-empty -m nothing")}
		empty := e2e.PrintedJSON[api.Project](f.Fixture, undone...)
		d.await(empty.Task, api.Done)
		if next := e2e.PrintedJSON[api.Project](f.Fixture, undone...); next.Duplicate || d.project(empty.ID).PullRequest != nil {
			f.Errorf("commits that change nothing hold their key, or have the pull request %+v", d.project(empty.ID).PullRequest)
		}

		submitter := d.as(e2e.Must(d.client.AddToken(f.Context(), api.NewToken{Name: "form", Role: api.Submitter}))(f))
		d.putScript("looker", "true")
		f.wantProblem(e2e.Refusal(submitter.AddProject(f.Context(), api.NewProject{Repo: f.Workspace, Agent: "looker", Prompt: "look"}, "")), http.StatusForbidden)
		own := e2e.Must(submitter.AddProject(f.Context(), api.NewProject{Repo: g.repo, Agent: "looker", Prompt: "look"}, ""))(f)
		if listed := e2e.Must(submitter.Projects(f.Context(), api.ProjectFilter{}))(f).Projects; len(listed) != 1 || listed[0].ID != own.ID {
			f.Errorf("a submitter lists %+v", listed)
		}
	})
}
