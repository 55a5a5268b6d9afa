package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
)

// showProgress gives each step a line. What the agent wrote is labelled as its own.
func showProgress(e agent.Event) {
	line := func(label, text string) {
		linef(os.Stderr, "%s%-7s %s", strings.Repeat("    ", e.Depth), label, text)
	}
	show := func(label, text string) {
		const longest = 160
		if runes := []rune(text); len(runes) > longest {
			text = string(runes[:longest]) + "…"
		}
		line(label, text)
	}
	rec := e.Record
	switch {
	case e.Kind == "start":
		show("agent", e.Agent)
	case e.Kind == "text":
		show("says", e.Text)
	case e.Kind == "stderr":
		for text := range strings.Lines(e.Text) {
			show("stderr", strings.TrimSuffix(text, "\n"))
		}
	case e.Kind == "tool_use":
		show(e.Tool, subjectOf(e.Input))
	case e.Kind == "setup", e.Kind == "verify":
		show(e.Kind, e.Text)
	case e.Kind == "retry", e.Kind == "notice":
		line("remit", e.Text)
	case e.Kind == "record" && rec.Outcome == record.ApprovalUnavailable:
		show("remit", "not started: request "+rec.Approval.Request+" waits for remit approve")
	case e.Kind == "record" && rec.Outcome != record.Succeeded:
		show("remit", string(rec.Outcome)+": "+record.Headline(rec))
		for _, b := range rec.Blocked[:min(len(rec.Blocked), 3)] {
			show("remit", fmt.Sprintf("blocked %s %s", b.Kind, b.Target))
		}
	}
}

// subjectOf picks from a tool's input what tells a person most.
func subjectOf(input json.RawMessage) string {
	var in struct {
		Command, Pattern, URL, Query, Description string
		Path                                      string `json:"file_path"`
	}
	_ = json.Unmarshal(input, &in) // Any other shape is shown whole.
	return cmp.Or(in.Command, in.Path, in.Pattern, in.URL, in.Query, in.Description, string(input))
}

func printEventLine(e agent.Event) {
	_ = printJSONLine(os.Stdout, e) // Progress has nobody to report its failure to.
}

func printReportLine(report json.RawMessage) {
	_ = printJSONLine(os.Stdout, struct { // The status does not depend on a reader.
		Type   string          `json:"type"`
		Report json.RawMessage `json:"report"`
	}{"report", report})
}

// printAnswer keeps the answer exact for a program, and harmless for a terminal.
func printAnswer(r *agent.Report) {
	answer := cmp.Or(string(r.Output), r.Result)
	if answer == "" {
		return
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Println(answer)
		return
	}
	fmt.Println("\nThe agent's own words, unchecked:")
	for line := range strings.SplitSeq(answer, "\n") {
		linef(os.Stdout, "| %s", strings.ReplaceAll(line, "\t", "    "))
	}
	fmt.Println()
}
