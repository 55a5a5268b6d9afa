// Bench measures remit beside its peers, in one run, and prints Markdown.
//
//	go run ./internal/bench [-runs N] [-only NAME]
//
// It builds remit and installs the peers into .cache, then measures in a
// network namespace that has only loopback. To add a suite, list it in suites.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	runs := flag.Int("runs", 50, "timed runs of each command")
	only := flag.String("only", "", "run only the suite with this `name`")
	flag.Parse()
	if *runs < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bench: use [-runs N] [-only NAME], with N at least 1")
		os.Exit(2)
	}
	if err := run(*runs, *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
