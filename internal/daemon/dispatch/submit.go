package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
)

// The limits of a tree. The last two bind agents only.
const (
	maxDepth    = 4
	maxChildren = 20
	maxTree     = 200
)

// The names of a task's attachments.
const (
	inputFile    = store.InputFile
	activityFile = "activity"
	feedbackFile = "feedback"
	workFile     = "work"
	diffFile     = "diff"
	changesFile  = "changes"
	findingsFile = "findings"
	outputPrefix = "output/"
	reportPrefix = "report/"
	// A conversation that will be resumed, and what it has been told.
	conversationFile = "conversation"
	memoryFile       = "memory"
	// A project's first commit, its later ones, and their diff.
	seedFile   = "seed"
	bundleFile = "bundle"
	patchFile  = "patch"
	sideFile   = "side-bundle"
)

// An input is what a task was given.
type input struct {
	// Title is the first one. The reviewer gets it, as the author can change the task's.
	Title     string          `json:"title"`
	Prompt    string          `json:"prompt"`
	Settings  json.RawMessage `json:"settings,omitempty"`
	FollowUps []api.Comment   `json:"follow_ups,omitempty"`
	// Subject is that of the commit for its latest follow-up.
	Subject string `json:"subject,omitempty"`
	// Inherited holds the settings of the tasks through which its agent gave it to itself.
	Inherited []json.RawMessage `json:"inherited,omitempty"`
}

func (in input) narrowing() []json.RawMessage { return append(slices.Clip(in.Inherited), in.Settings) }

// A draft is a submission that has been checked.
type draft struct {
	task  store.Task
	input input
	// source is set for a project.
	source *project.Source
}

// A place is where a task works.
type place int

const (
	inWorkspace place = iota
	inClone
)

// Submit queues a task. With the key of an earlier submission, it returns that one's task.
func (d *Dispatcher) Submit(ctx context.Context, c Caller, n api.NewTask, key string) (api.Task, error) {
	if c.run != nil {
		n.Parent, n.Agent = cmp.Or(n.Parent, c.run.task.ID), cmp.Or(n.Agent, c.run.task.Agent)
	} else if err := c.need(api.Submitter); err != nil {
		return api.Task{}, err
	}
	return d.submit(ctx, c, "task ", key, n, func() (*draft, error) { return d.draft(d.db.Read(ctx), c, n, inWorkspace) })
}

// submit inserts what check returns, once for each key of a kind.
func (d *Dispatcher) submit(ctx context.Context, c Caller, kind, key string, request any, check func() (*draft, error)) (task api.Task, err error) {
	// A repeat gets its task, even if the submission would be refused by now.
	checked, refusal := check()
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		for {
			id, err := once(tx, c, kind, key, request, func() (string, error) {
				if refusal != nil {
					return "", refusal
				}
				err := insert(tx, c, checked)
				return checked.task.ID, err
			})
			if err != nil {
				return err
			}
			t, err := c.task(tx.View, id, api.Submitter)
			if err != nil {
				return err
			}
			if c.run == nil || t.State != api.Failed {
				task = t.Task
				return nil
			}
			key = "after " + t.ID // An agent that asks again for what has failed wants another try.
		}
	})
	if duplicate, ok := errors.AsType[duplicateError](err); ok {
		task, err = duplicate.of.Task, nil
		task.Duplicate = true
	}
	return task, err
}

// draft checks all of a submission but its place in a tree. It reads files and
// perhaps a policy's URL, so it stays out of transactions.
func (d *Dispatcher) draft(v store.View, c Caller, n api.NewTask, where place) (*draft, error) {
	n.Title = cmp.Or(strings.TrimSpace(n.Title), titleOf(n.Prompt))
	n.Priority = cmp.Or(n.Priority, api.DefaultPriority)
	if err := cmp.Or(checkText("prompt", n.Prompt, api.MaxPrompt), checkLine("title", n.Title, api.MaxTitle), checkPriority(n.Priority)); err != nil {
		return nil, err
	}
	n.Key = strings.TrimSpace(n.Key)
	if err := checkLine("key", n.Key, api.MaxKey); err != nil && n.Key != "" {
		return nil, err
	}
	in := input{Title: n.Title, Prompt: n.Prompt, Settings: n.Settings}
	if r := c.run; r != nil && n.Agent == r.task.Agent {
		in.Inherited = r.input.narrowing() // Or an agent could shed its task's limits.
	} else if r != nil && !slices.Contains(r.def.Delegates, n.Agent) {
		return nil, forbidden("%s may not start %.40q: its delegates are %q", r.task.Agent, n.Agent, r.def.Delegates)
	}
	whole, err := loadAgent(v, n.Agent)
	if err != nil {
		return nil, err
	}
	def, folders, err := in.apply(whole)
	switch {
	case err != nil:
		return nil, err
	case where == inClone && def.Role != definition.RoleCoder:
		return nil, invalid("%s is a %s, and a project needs a coder: name another agent", n.Agent, def.Role)
	case where == inClone && def.Workspace != whole.Workspace:
		return nil, invalid("a project works in its whole clone: leave out settings.workspace")
	case where == inWorkspace && c.run != nil:
		if err := c.run.mayStart(def); err != nil {
			return nil, err
		}
	}
	if def.Reviewer != "" {
		if _, err := loadReviewer(v, def); err != nil {
			return nil, err
		}
	}
	t := store.Task{Task: api.Task{
		Title: n.Title, Agent: n.Agent, Role: def.Role, Parent: n.Parent, Priority: n.Priority, Key: n.Key,
		MaxAttempts: def.MaxAttempts, BudgetUSD: def.Budget(n.Parent == "" && c.run == nil), CreatedBy: c.Name, Submitter: c.submitter(),
	}}
	if def.Workspace != "" && where == inWorkspace {
		g, err := d.openGate(whole, gate.Options{}, folders...)
		if err != nil {
			return nil, invalid("%v", err)
		}
		t.Workspace, t.Writes = g.Workspace, def.PermissionMode != definition.ModePlan && def.Role != definition.RoleReviewer
	}
	return &draft{task: t, input: in}, nil
}

func checkPriority(priority int) error {
	if priority < api.FirstPriority || priority > api.LastPriority {
		return invalid("priority is %d: give %d, which runs first, to %d", priority, api.FirstPriority, api.LastPriority)
	}
	return nil
}

func titleOf(prompt string) string {
	const longest = 80
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if utf8.RuneCountInString(line) > longest {
		line = fmt.Sprintf("%.*s...", longest, line)
	}
	return cmp.Or(line, "untitled")
}

func insert(tx *store.Tx, c Caller, d *draft) error {
	t := &d.task
	t.ID, t.Created = record.NewID(), now()
	t.Root = t.ID
	if t.Parent != "" {
		if err := attachToParent(tx, c, t); err != nil {
			return err
		}
	}
	if err := claimKey(tx, t); err != nil {
		return err
	}
	if d.source != nil {
		t.Project = record.NewID()
		err := tx.SaveProject(&store.Project{Root: t.Root, Project: api.Project{
			ID: t.Project, Task: t.ID, Agent: t.Agent, Repo: d.source.Repo, Branch: d.source.Branch,
			OwnBranch: project.OwnBranch(t.Project), CreatedBy: c.Name, Created: t.Created,
		}})
		if err != nil {
			return err
		}
	}
	if err := move(tx, t, api.Queued, ""); err != nil {
		return err
	}
	return tx.AttachJSON(t.ID, inputFile, d.input)
}

// attachToParent places t below its parent.
func attachToParent(tx *store.Tx, c Caller, t *store.Task) error {
	parent, err := c.task(tx.View, t.Parent, api.Submitter)
	switch {
	case errors.Is(err, errStale):
		return err
	case api.StatusOf(err) != 0:
		return invalid("parent: %v", err)
	case err != nil:
		return err
	case parent.State == api.Cancelled:
		return conflict("the parent %s is cancelled: retry it first, or leave out parent", parent.ID)
	case parent.Depth >= maxDepth:
		return invalid("a tree of tasks is at most %d deep, and %s is at its bottom: do the work there", maxDepth, parent.ID)
	}
	t.Root, t.Depth, t.Submitter = parent.Root, parent.Depth+1, parent.Submitter
	if c.run == nil {
		return nil
	}
	if err := c.checkAgentPriority(t.Priority); err != nil {
		return err
	}
	children, err := tx.Children(parent.ID)
	if err != nil {
		return err
	}
	size, err := tx.TreeSize(t.Root)
	if err == nil && (len(children) >= maxChildren || size >= maxTree) {
		return forbidden("a task may have %d children, and a tree %d tasks: say what is left in your result", maxChildren, maxTree)
	}
	return err
}
