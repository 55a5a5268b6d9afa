package dispatch

import (
	"cmp"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// past is what a task's earlier runs left.
type past struct {
	work     *api.Work
	feedback []byte
	reviews  []api.Review
	findings []api.Finding
	comments []api.Comment
	// conversation is nil unless one is kept, and project unless the task has one.
	conversation []byte
	memory       memory
	children     []child
	// earlier holds the open tasks of its schedule's other trees.
	earlier []api.Task
	project *store.Project
	commits project.Commits
	// repo is nil unless the project's repository is connected.
	repo *api.Repo
	// diff and outputs are loaded for a review only.
	diff    api.Diff
	outputs map[string][]byte
}

func (p *past) load(v store.View, t *store.Task) (err error) {
	if t.Project != "" {
		if p.project, err = liveProject(v, t.Project); err != nil {
			return err
		}
		if p.repo, err = connected(v, p.project.Repo); err != nil {
			return err
		}
		if p.commits, err = commitsOf(v, p.project); err != nil {
			return err
		}
	}
	if p.earlier, err = earlierOpenTasks(v, t); err != nil {
		return err
	}
	if p.comments, err = commentsOf(v, t.ID); err != nil || t.Runs == 0 {
		return err
	}
	optional := func(name string) []byte {
		data, readErr := v.AttachmentOrNil(t.ID, name)
		err = cmp.Or(err, readErr)
		return data
	}
	p.reviews, err = reviewsOf(v, t.ID)
	err = cmp.Or(err, v.LoadJSON(t.ID, workFile, &p.work), v.LoadJSON(t.ID, findingsFile, &p.findings), v.LoadJSON(t.ID, memoryFile, &p.memory))
	p.feedback, p.conversation, p.outputs = optional(feedbackFile), optional(conversationFile), map[string][]byte{}
	if t.State == api.InReview && err == nil {
		err = v.LoadJSON(t.ID, diffFile, &p.diff)
		for _, output := range p.work.Outputs {
			p.outputs[output.Name] = optional(outputPrefix + output.Name)
		}
	}
	return err
}
