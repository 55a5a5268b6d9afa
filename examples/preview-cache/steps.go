package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
)

const (
	source    = "src/previews.js"
	addedFile = "test/locale.test.js"
	addedTest = "each locale has its own preview"
)

// nobodyApproves returns the conversation's id, and the request that is left open.
func nobodyApproves(f *fixture) (conversation, request string, err error) {
	fmt.Println("\n== Step 1: nobody approves")
	report, status, err := f.agent("The preview cache ignores the locale. Fix it, and add a test.")
	if err != nil {
		return "", "", err
	}
	var blocked bool
	for _, rec := range report.Records {
		blocked = blocked || slices.ContainsFunc(rec.Blocked, func(b record.Block) bool { return b.Target == f.registry.host() })
		if rec.Outcome == record.ApprovalUnavailable {
			request = rec.Approval.Request
		}
	}
	gaps := strings.Join(report.Gaps, "\n")
	return report.ID, request, errors.Join(
		expect(report.Verdict == "changed, not verified" && status == 1, `"changed, not verified" and status 1, but got %q and %d`, report.Verdict, status),
		expect(slices.Equal(report.Changes, []record.Change{{Path: source, Change: record.Modified}, {Path: addedFile, Change: record.Created}}),
			"a changed %s and a new %s, but got %v", source, addedFile, report.Changes),
		expect(blocked && f.registry.requests.Load() == 0, "the sandbox to block the install"),
		expect(strings.Contains(gaps, f.registry.host()), "the report to name %s", f.registry.host()),
		expect(request != "" && strings.Contains(gaps, "remit approve "+request), "the report to name a request"))
}

func approveOnce(f *fixture, conversation, request string) error {
	fmt.Println("\n== Step 2: you approve once")
	if status, err := f.remit(os.Stdout, "approve", request, "--scope", "once"); err != nil || status != 0 {
		return errors.Join(err, errors.New("remit approve failed"))
	}
	report, status, err := f.agent("--resume", conversation, "The request is approved. Go on.")
	if err != nil {
		return err
	}
	installed := slices.ContainsFunc(report.Records, func(rec *record.Record) bool {
		return rec.Outcome == record.Succeeded && rec.Approval != nil && rec.Approval.Request == request
	})
	return errors.Join(
		expect(report.Verdict == "verified" && status == 0, `"verified" and status 0, but got %q and %d`, report.Verdict, status),
		expect(report.Verification.Status == agent.Passed && strings.Contains(report.Verification.Output, addedTest), "remit's own check to run the added test"),
		expect(installed && f.registry.requests.Load() > 0, "the install to reach the registry under request %s", request))
}

// testTheTest shows that "verified" means something: the check fails without the fix.
func testTheTest(f *fixture) error {
	fmt.Println("\n== Step 3: the old cache key is put back")
	unfixed, err := files.ReadFile("project/" + source)
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.workspace+"/"+source, unfixed, 0o644); err != nil {
		return err
	}
	var out strings.Builder
	status, err := f.remit(&out, "run", "--", "npm", "test", "--", "--test-reporter=tap")
	if err != nil {
		return err
	}
	var failures []string
	for line := range strings.Lines(out.String()) {
		if strings.HasPrefix(line, "ok ") || strings.HasPrefix(line, "not ok ") {
			fmt.Print(line)
		}
		if strings.HasPrefix(line, "not ok ") {
			failures = append(failures, line)
		}
	}
	return expect(status == 1 && len(failures) == 1 && strings.Contains(failures[0], addedTest), "only the added test to fail, but got:\n%s", &out)
}

func expect(met bool, format string, args ...any) error {
	if met {
		return nil
	}
	return fmt.Errorf("expected "+format, args...)
}
