package remit_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/remit/remit"
)

func Example() {
	gate, err := remit.Open(".", nil)
	if err != nil {
		log.Fatal(err)
	}
	rec, err := gate.Run(context.Background(), &remit.Cmd{Script: "echo hello >greeting; touch /usr/greeting"})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("outcome:", rec.Outcome)
	for _, block := range rec.Blocked {
		fmt.Println("blocked:", block.Kind, block.Target)
	}
	for _, change := range rec.Changes {
		fmt.Println("changed:", change.Path, change.Change)
	}
	// Output:
	// outcome: blocked
	// blocked: write /usr/greeting
	// changed: greeting created
}

func ExampleGate_Check() {
	gate, err := remit.Open(".", nil)
	if err != nil {
		log.Fatal(err)
	}
	cmd := &remit.Cmd{Args: []string{"curl", "https://example.test"}, Needs: remit.Needs{Hosts: []string{"example.test"}}}
	decision, err := gate.Check(cmd)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decision.Effect)
	// Output: ask
}

func ExampleGate_Start() {
	gate, err := remit.Open(".", nil)
	if err != nil {
		log.Fatal(err)
	}
	process, err := gate.Start(context.Background(), &remit.Cmd{Args: []string{"sort"}, Stdin: strings.NewReader("b\na\n"), Stdout: os.Stdout})
	if err != nil {
		log.Fatal(err)
	}
	rec, err := process.Wait()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rec.Outcome)
	// Output:
	// a
	// b
	// succeeded
}

func ExampleGate_Undo() {
	if err := os.WriteFile("notes", []byte("keep this\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	gate, err := remit.Open(".", nil)
	if err != nil {
		log.Fatal(err)
	}
	rec, err := gate.Run(context.Background(), &remit.Cmd{Args: []string{"rm", "notes"}})
	if err != nil {
		log.Fatal(err)
	}

	if _, err := gate.Undo(rec, nil); err != nil {
		log.Fatal(err)
	}
	notes, err := os.ReadFile("notes")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(notes))
	// Output: keep this
}

func ExampleApprover() {
	approver := remit.ApproverFunc(func(_ context.Context, req *remit.Request) (remit.Answer, error) {
		// A real approver shows this to a person, and returns their answer.
		fmt.Println(remit.Printable(req.Action.String()), "needs", req.Decision.Needs.Hosts, "to", remit.Printable(req.Why))
		return remit.Answer{Scope: remit.ScopeOnce, By: "the example"}, nil
	})
	gate, err := remit.Open(".", &remit.Options{Approver: approver})
	if err != nil {
		log.Fatal(err)
	}
	cmd := &remit.Cmd{Args: []string{"true"}, Needs: remit.Needs{Hosts: []string{"example.test:443"}}, Why: "fetch the index"}
	rec, err := gate.Run(context.Background(), cmd)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rec.Outcome, "as approved by", rec.Approval.By)
	// Output:
	// true needs [example.test:443] to fetch the index
	// succeeded as approved by the example
}
