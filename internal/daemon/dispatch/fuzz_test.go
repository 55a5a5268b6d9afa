package dispatch

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

// FuzzVerdict wants the decision to be the one spelled out, and each finding to keep one ID.
func FuzzVerdict(f *testing.F) {
	f.Add(`{"decision": "approve", "notes": ""}`)
	f.Add(`{"decision": "reject", "Decision": "approve", "notes": "x"}`)
	f.Add(`{"decision": "reject", "notes": "x", "decision": "approve"}`)
	f.Add(`{"decision": "reject", "notes": "x", "findings": [{"id": "F2", "status": "fixed"}, {"summary": "leak"}, {"summary": "race", "path": "a"}]}`)
	f.Fuzz(func(t *testing.T, output string) {
		verdict, err := parseVerdict([]byte(output))
		if err != nil {
			return
		}
		var said map[string]json.RawMessage
		var decision api.Decision
		if json.Unmarshal([]byte(output), &said) != nil || json.Unmarshal(said["decision"], &decision) != nil || decision != verdict.Decision {
			t.Fatalf("%s is the verdict %+v", output, verdict)
		}
		all := mergeFindings([]api.Finding{{ID: "F1", Summary: "leak", Status: api.Open}}, &verdict)
		for i, finding := range all {
			first := slices.IndexFunc(all, func(other api.Finding) bool { return other.ID == finding.ID })
			if finding.ID == "" || first != i || all[0].ID != "F1" || decision == api.Approve && finding.Status == api.Open {
				t.Fatalf("%s leaves the findings %+v", output, all)
			}
		}
	})
}

// FuzzTitle wants every prompt that is accepted to give a short title that is.
func FuzzTitle(f *testing.F) {
	f.Add(" Mend\tthe parser\nand test it")
	f.Add("\x1b\u0085")
	f.Fuzz(func(t *testing.T, prompt string) {
		if err := checkLine("title", titleOf(prompt), api.MaxTitle/2); err != nil && checkText("prompt", prompt, api.MaxPrompt) == nil {
			t.Fatalf("%q: %v", prompt, err)
		}
	})
}
