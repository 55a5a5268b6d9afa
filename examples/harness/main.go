// Harness is the part of an agent that runs its commands. It reads one bash
// script a line from standard input, where a real harness would get them from a
// model, and prints what the model would be told. The line "undo" takes back the
// last script that changed something. What the policy asks about is put to you.
//
//	go build -o bin/ ./examples/harness ./cmd/remit-init
//	cd PROJECT && "$OLDPWD/bin/harness"
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/remit/remit"
)

func main() {
	input := bufio.NewScanner(os.Stdin)
	ask := func(_ context.Context, req *remit.Request) (remit.Answer, error) {
		fmt.Printf("Run %s? [y/N] ", remit.Printable(req.Action.String()))
		if !input.Scan() {
			return remit.Answer{}, io.EOF
		}
		if input.Text() != "y" {
			return remit.Answer{For: time.Minute}, nil
		}
		return remit.Answer{Scope: remit.ScopeOnce}, nil
	}
	gate, err := remit.Open(".", &remit.Options{Approver: remit.ApproverFunc(ask)})
	if err != nil {
		log.Fatal(err)
	}

	var last *remit.Record
	for input.Scan() {
		script := strings.TrimSpace(input.Text())
		switch {
		case script == "undo" && last == nil:
			log.Print("there is nothing to undo")
		case script == "undo":
			if _, err := gate.Undo(last, nil); err != nil {
				log.Print(err)
			}
		case script != "":
			var output strings.Builder
			cmd := &remit.Cmd{Script: script, Stdout: &output, Stderr: &output, Timeout: time.Minute}
			rec, err := gate.Run(context.Background(), cmd)
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(strings.TrimSpace(remit.ForModel(output.String(), rec)))
			if len(rec.Changes) > 0 {
				last = rec
			}
		}
	}
	if err := input.Err(); err != nil {
		log.Fatal(err)
	}
}
