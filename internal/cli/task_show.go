package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/approval"
)

func printTasks(w io.Writer, tasks []api.Task) {
	printTable(w, "ID\tCREATED\tSTATE\tAGENT\tROLE\tPROJECT\tATTEMPTS\tCOST\tTITLE", tasks, func(t api.Task) []string {
		return []string{t.ID, localTime(t.Created), stateOf(t), t.Agent, t.Role, cmp.Or(t.Project, "-"), fmt.Sprintf("%d/%d", t.Attempts, t.MaxAttempts), dollars(t.CostUSD), t.Title}
	})
}

func printTaskState(w io.Writer, t api.Task) {
	linef(w, "task %s is %s", t.ID, because(stateOf(t), t.Reason))
}

func stateOf(t api.Task) string {
	if t.Waiting {
		return string(t.State) + " (waiting)"
	}
	return string(t.State)
}

func because(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}

func printTaskDetail(w io.Writer, t api.TaskDetail) {
	printTaskState(w, t.Task)
	printField(w, "title", t.Title)
	printField(w, "agent", t.Agent)
	printField(w, "role", t.Role)
	printField(w, "project", t.Project)
	printField(w, "created", localTime(t.Created)+" by "+t.CreatedBy)
	printField(w, "priority", strconv.Itoa(t.Priority))
	printField(w, "parent", t.Parent)
	printField(w, "schedule", t.Schedule)
	printField(w, "due", localTime(t.Due))
	printField(w, "workspace", t.Workspace)
	printField(w, "settings", string(t.Settings))
	fmt.Fprintln(w, "prompt")
	printQuoted(w, t.Prompt)
	for _, followUp := range t.FollowUps {
		printField(w, "follow-up", localTime(followUp.Created)+" by "+followUp.By)
		printQuoted(w, followUp.Text)
	}
	printTable(w, "RUN\tKIND\tATTEMPT\tAGENT\tSTARTED\tCOST\tOUTCOME", t.Runs, func(r api.Run) []string {
		return []string{strconv.Itoa(r.Number), string(r.Kind), strconv.Itoa(r.Attempt), r.Agent, localTime(r.Started), dollars(r.CostUSD), outcomeOf(r)}
	})
	for _, review := range t.Reviews {
		printReview(w, review)
	}
	for _, comment := range t.Comments {
		printComment(w, comment)
	}
	printState(w, t)
}

// printState says what a task has come to, and what it waits for.
func printState(w io.Writer, t api.TaskDetail) {
	if t.Work != nil {
		printWork(w, t.Work)
	}
	for _, f := range t.Findings {
		printField(w, "finding", because(fmt.Sprintf("%s (%s)", f.ID, f.Status), f.Path)+": "+f.Summary)
	}
	for _, child := range t.Children {
		printField(w, "child", fmt.Sprintf("%s (%s): %s", child.ID, stateOf(child), child.Title))
	}
	printField(w, "attempts", fmt.Sprintf("%d of %d", t.Attempts, t.MaxAttempts))
	cost := dollars(t.CostUSD)
	if t.BudgetUSD > 0 {
		cost += " of " + dollars(t.BudgetUSD)
	}
	printField(w, "cost", cost)
	for _, req := range t.Requests {
		printPending(w, req)
	}
	switch {
	case t.State == api.NeedsHuman && t.Work != nil:
		printField(w, "next", fmt.Sprintf("read `remit task diff %s`, then `remit task approve %[1]s --work %s`, or reject, retry or cancel it", t.ID, t.Work.Digest))
	case t.State == api.NeedsHuman:
		printField(w, "next", fmt.Sprintf("`remit task retry %s` or `remit task cancel %[1]s`", t.ID))
	}
}

func printWork(w io.Writer, work *api.Work) {
	printResult(w, work.Result, work.Output)
	printField(w, "work", work.Digest)
	printField(w, "changed", counted(work.FilesChanged, "path"))
	for _, output := range work.Outputs {
		printField(w, "output", fmt.Sprintf("%s (%d bytes)", output.Name, output.Size))
	}
	check := because(string(work.Verification.Status), work.Verification.Reason)
	if work.Verification.Command != "" {
		check = fmt.Sprintf("%q %s", work.Verification.Command, check)
	}
	printField(w, "check", check)
	for _, other := range work.Others {
		when := "between its edits"
		if other.Since {
			when = "since"
		}
		printField(w, "others", fmt.Sprintf("%s changed %s %s", other.By, other.Path, when))
	}
	for _, gap := range work.Gaps {
		printField(w, "in the way", gap)
	}
}

func printResult(w io.Writer, result string, output json.RawMessage) {
	if len(output) > 0 && string(output) != "null" {
		result = string(output)
	}
	if result != "" {
		fmt.Fprintln(w, "the agent's own words, unchecked")
		printQuoted(w, result)
	}
}

func outcomeOf(r api.Run) string {
	if r.Ended.IsZero() {
		return "running"
	}
	return because(r.Outcome, r.Error)
}

func printReview(w io.Writer, r api.Review) {
	by := r.By
	if r.Human {
		by = r.By + ", a person"
	}
	printField(w, "review", fmt.Sprintf("of attempt %d: %s, by %s", r.Attempt, r.Decision, by))
	printQuoted(w, r.Notes)
}

func printComment(w io.Writer, c api.Comment) {
	printField(w, "comment", localTime(c.Created)+" by "+c.By)
	printQuoted(w, c.Text)
}

func printPending(w io.Writer, req *approval.Request) {
	approval.DescribeAfar(w, req)
	linef(w, "answer with `remit approve %s` or `remit refuse %[1]s`", req.ID)
}
