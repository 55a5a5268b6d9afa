package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
)

// InputFile is the attachment that holds a task's prompt.
const InputFile = "input"

// Tasks returns at most f.Limit tasks, newest first.
func (v View) Tasks(f api.TaskFilter) ([]api.Task, error) {
	if words := strings.Fields(strings.ToLower(f.Query)); len(words) > 0 {
		return v.searchTasks(f, words)
	}
	where := whereTasks(f)
	return docs[api.Task](v, fmt.Sprintf(`SELECT doc FROM tasks WHERE TRUE %s ORDER BY id DESC LIMIT %d`, where.clause, f.Limit), where.argsFor(v)...)
}

func whereTasks(f api.TaskFilter) (where filter) {
	where.add("state =", string(f.State))
	if f.State == "" || f.State == api.Done {
		where.add("agent =", f.Agent)
	} else {
		where.add("agent || '' =", f.Agent) // SQLite would go by the agent's index, through all that is done.
	}
	where.add("parent =", f.Parent)
	where.add("root =", f.Root)
	where.add("schedule =", f.Schedule)
	where.add("submitter =", f.Submitter)
	where.add("id <", f.Cursor)
	where.add("id >=", firstID(f.Since))
	where.add("id <", firstID(f.Until))
	return where
}

func firstID(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return record.FirstID(at)
}

// searchTasks matches here and not in SQL, since SQLite folds only the case of ASCII letters.
func (v View) searchTasks(f api.TaskFilter, words []string) ([]api.Task, error) {
	const batch = 200
	type row struct {
		task  api.Task
		input struct {
			Prompt    string        `json:"prompt"`
			FollowUps []api.Comment `json:"follow_ups"`
		}
	}
	found := []api.Task{}
	for {
		where := whereTasks(f)
		query := fmt.Sprintf(`SELECT doc, data FROM tasks JOIN attachments ON task = id AND name = '%s' WHERE TRUE %s ORDER BY id DESC LIMIT %d`, InputFile, where.clause, batch)
		rows, err := scan(v, func(r *row) []any { return []any{doc{&r.task}, doc{&r.input}} }, query, where.argsFor(v)...)
		for _, r := range rows {
			texts := []string{r.task.ID, r.task.Project, r.task.Title, r.task.Reason, r.input.Prompt}
			for _, followUp := range r.input.FollowUps {
				texts = append(texts, followUp.Text)
			}
			text := strings.ToLower(strings.Join(texts, "\n"))
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				found = append(found, r.task)
			}
			f.Cursor = r.task.ID
		}
		if err != nil || len(rows) < batch || len(found) >= f.Limit {
			return found[:min(len(found), f.Limit)], err
		}
	}
}
