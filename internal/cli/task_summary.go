package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
)

// A summary is what following a task ends with.
type summary struct {
	Type string         `json:"type"`
	Task api.TaskDetail `json:"task"`
	// Tree is the task and all below it, each before its children.
	Tree     []api.Task    `json:"tree"`
	Projects []api.Project `json:"projects"`
}

func summarize(ctx context.Context, r remote, id string) (s summary, err error) {
	s = summary{Type: "summary", Projects: []api.Project{}}
	s.Task, err = r.Task(ctx, id)
	if err != nil {
		return s, err
	}
	var relatives []api.Task
	if len(s.Task.Children) > 0 {
		relatives, err = allPages(func(cursor string) ([]api.Task, string, error) {
			page, err := r.Tasks(ctx, api.TaskFilter{Root: s.Task.Root, Cursor: cursor, Limit: api.MaxPage})
			return page.Tasks, page.Next, err
		})
		if err != nil {
			return s, err
		}
	}
	s.Tree = treeOf(s.Task.Task, relatives)
	for _, task := range s.Tree {
		if task.Project == "" {
			continue
		}
		project, err := r.Project(ctx, task.Project)
		switch {
		case err == nil:
			s.Projects = append(s.Projects, project)
		case api.StatusOf(err) != http.StatusNotFound: // A task outlasts its project.
			return s, err
		}
	}
	return s, nil
}

// treeOf takes the relatives newest first.
func treeOf(top api.Task, relatives []api.Task) []api.Task {
	tree := []api.Task{top}
	for _, task := range slices.Backward(relatives) {
		if task.Parent == top.ID {
			tree = append(tree, treeOf(task, relatives)...)
		}
	}
	return tree
}

func (s summary) print(w io.Writer) {
	task := s.Task
	task.Children = nil // The tree has them.
	printState(w, task)
	if len(s.Tree) > 1 {
		fmt.Fprintln(w)
		printTree(w, s.Tree)
	}
	for _, below := range s.Tree[1:] {
		if below.State == api.NeedsHuman {
			printNeedsPerson(w, below)
		}
	}
	for _, project := range s.Projects {
		fmt.Fprintln(w)
		printField(w, "project", fmt.Sprintf("%s (%s) of %s", project.ID, project.State, project.Repo))
		printProjectWork(w, project)
	}
	if len(s.Tree) > 1 || len(s.Projects) > 0 {
		fmt.Fprintln(w)
	}
	printTaskState(w, task.Task)
}

func printTree(w io.Writer, tree []api.Task) {
	depths := map[string]int{tree[0].Parent: -1}
	printTable(w, "TASK\tAGENT\tSTATE\tCOST\tTITLE", tree, func(t api.Task) []string {
		depths[t.ID] = depths[t.Parent] + 1
		return []string{strings.Repeat("  ", depths[t.ID]) + t.ID, t.Agent, stateOf(t), dollars(t.CostUSD), t.Title}
	})
}

func printNeedsPerson(w io.Writer, t api.Task) {
	linef(w, "task %s needs a person: read `remit task show %[1]s`, then approve, reject, retry or cancel it with remit task", t.ID)
}
