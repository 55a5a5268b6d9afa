package dispatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
)

const verdictSchema = `{"type": "object", "required": ["decision", "notes"], "additionalProperties": false, "properties": {
	"decision": {"type": "string", "enum": ["approve", "reject"]},
	"notes": {"type": "string", "description": "Your reasons. After a rejection, the author gets them."},
	"findings": {"type": "array", "maxItems": 100, "items": {"type": "object", "additionalProperties": false, "properties": {
		"id": {"type": "string", "description": "That of an earlier finding. Leave it out for a new one."},
		"summary": {"type": "string"},
		"path": {"type": "string"},
		"status": {"type": "string", "enum": ["open", "fixed", "withdrawn", "accepted"]}}}}}}`

// The limits of a verdict's findings.
const (
	maxFindings    = 100
	maxFindingText = 2000
	maxFindingID   = 40
)

// parseVerdict holds a reviewer to remit's schema, even if it has one of its own.
func parseVerdict(output json.RawMessage) (verdict api.Verdict, err error) {
	if err := (definition.Agent{OutputSchema: json.RawMessage(verdictSchema)}).CheckOutput(output); err != nil {
		return verdict, err
	}
	if err := json.Unmarshal(output, &verdict); err != nil {
		return verdict, err
	}
	return verdict, checkVerdict(verdict)
}

func checkVerdict(v api.Verdict) error {
	if v.Decision != api.Approve && v.Decision != api.Reject {
		return invalid("decision is %.40q: use approve or reject", v.Decision)
	}
	if len(v.Notes) > api.MaxComment || v.Decision == api.Reject && len(v.Findings) == 0 {
		if err := checkText("notes", v.Notes, api.MaxComment); err != nil {
			return err
		}
	}
	if len(v.Findings) > maxFindings {
		return invalid("there are over %d findings: keep the worst", maxFindings)
	}
	for i, f := range v.Findings {
		switch {
		case f.ID == "" && f.Summary == "":
			return invalid("finding %d has neither an id nor a summary: give one", i+1)
		case len(f.Summary) > maxFindingText || len(f.Path) > maxFindingText || len(f.ID) > maxFindingID:
			return invalid("finding %d is too long: keep its id to %d bytes, and its texts to %d", i+1, maxFindingID, maxFindingText)
		case !slices.Contains([]api.FindingStatus{"", api.Open, api.Fixed, api.Withdrawn, api.Accepted}, f.Status):
			return invalid("finding %d has the status %.40q: use open, fixed, withdrawn or accepted", i+1, f.Status)
		}
	}
	return nil
}

// mergeFindings returns a task's findings after a verdict, and gives the verdict's
// own their IDs. A finding that the verdict does not mention keeps its status.
func mergeFindings(all []api.Finding, v *api.Verdict) []api.Finding {
	all = append([]api.Finding{}, all...)
	withID := func(id string) int { return slices.IndexFunc(all, func(f api.Finding) bool { return f.ID == id }) }
	for i, said := range v.Findings {
		at := withID(said.ID)
		if said.ID == "" {
			at = slices.IndexFunc(all, func(f api.Finding) bool { return f.Summary == said.Summary && f.Path == said.Path })
		}
		if at < 0 {
			for n := len(all) + 1; said.ID == "" || withID(said.ID) >= 0; n++ {
				said.ID = fmt.Sprintf("F%d", n)
			}
			at, all = len(all), append(all, api.Finding{ID: said.ID})
		}
		f := &all[at]
		f.Summary, f.Path, f.Status = cmp.Or(said.Summary, f.Summary), cmp.Or(said.Path, f.Path), cmp.Or(said.Status, api.Open)
		v.Findings[i] = *f
	}
	for i := range all {
		if v.Decision == api.Approve && all[i].Status == api.Open {
			all[i].Status = api.Accepted
		}
	}
	return all
}
