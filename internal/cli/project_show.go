package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/daemon/api"
)

func printProjects(w io.Writer, projects []api.Project) {
	printTable(w, "ID\tCREATED\tSTATE\tAGENT\tWORK\tREPOSITORY\tTITLE", projects, func(p api.Project) []string {
		work := "none"
		switch pr := p.PullRequest; {
		case pr != nil && pr.Error != "":
			work = "pull request failed"
		case pr != nil:
			work = "pull request " + string(pr.State)
		case p.Unexported:
			work = "unexported"
		case p.Export != nil:
			work = "exported"
		}
		return []string{p.ID, localTime(p.Created), string(p.State), p.Agent, work, p.Repo, p.Title}
	})
}

func printProjectState(w io.Writer, p api.Project) { linef(w, "project %s is %s", p.ID, p.State) }

func printProject(w io.Writer, p api.Project) {
	printProjectState(w, p)
	printField(w, "title", p.Title)
	printField(w, "agent", p.Agent)
	printField(w, "created", localTime(p.Created)+" by "+p.CreatedBy)
	printField(w, "task", p.Task)
	printField(w, "repository", p.Repo)
	printField(w, "from", p.Branch)
	printField(w, "branch", p.OwnBranch)
	printField(w, "base", p.Base)
	printField(w, "head", p.Head)
	printProjectWork(w, p)
}

// printProjectWork says where a project's work is, and how to get at it.
func printProjectWork(w io.Writer, p api.Project) {
	if e := p.Export; e != nil {
		printField(w, "exported", fmt.Sprintf("%.12s as %s, %s by %s", e.Commit, e.Branch, localTime(e.Created), e.By))
	}
	printPullRequest(w, p.PullRequest)
	for _, side := range p.SideWork {
		if !side.Exported {
			printField(w, "side work", fmt.Sprintf("%q is not on its branch: `remit project export %s --side %s`", side.Subject, p.ID, safetext.Command([]string{side.Branch})))
		}
	}
	if p.Export == nil && !p.Unexported {
		printField(w, "diff", "none")
		return
	}
	printField(w, "diff", "`remit project diff "+p.ID+"`")
	switch {
	case p.PullRequest.Unsettled():
	case p.Unexported && p.State == api.Done:
		printField(w, "export", "`remit project export "+p.ID+"`")
	case p.Unexported:
		printField(w, "export", "`remit project export "+p.ID+"` once it is done, or now with --force")
	}
}

func printPullRequest(w io.Writer, pr *api.PullRequest) {
	if pr == nil {
		return
	}
	state := strings.TrimSpace(string(pr.State) + " " + pr.URL)
	if pr.Number != 0 && pr.Waiting != "" {
		state += ", without the latest work"
	}
	printField(w, "pull request", because(state, pr.Error))
	if !pr.RetryAt.IsZero() {
		printField(w, "next try", localTime(pr.RetryAt))
	}
}

func printExport(w io.Writer, p api.Project) {
	if e := p.Export; e != nil {
		linef(w, "branch %s of %s is at %.12s", e.Branch, p.Repo, e.Commit)
	}
}
