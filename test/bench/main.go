// Bench measures remit beside its peers, in one run, and prints Markdown.
//
//	go run ./test/bench [-only SUITES] [-contenders NAMES] [-remit PROGRAMS] [-runs N] [-shrink N] [-chart FILE]
//
// It builds remit and installs the peers into .cache, then measures in a
// network namespace that has only loopback. To add a suite, list it in suites.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
)

// options are the flags. An empty list means all.
type options struct {
	only, contenders, remits []string
	runs, shrink             int
	chart                    string
}

func main() {
	var o options
	list := func(into *[]string, name, usage string) {
		flag.Func(name, usage, func(value string) error {
			*into = append(*into, strings.Split(value, ",")...)
			return nil
		})
	}
	list(&o.only, "only", "run only these `suites`, separated by commas")
	list(&o.contenders, "contenders", "time only these `names`, and each table's baseline: bare,bubblewrap,remit,codex,sandbox-runtime")
	list(&o.remits, "remit", "time these prebuilt `programs`; remitd must be beside the first, and the others join the tables of sandboxes")
	flag.IntVar(&o.runs, "runs", 0, "timed runs of each command (default: each suite's own)")
	flag.IntVar(&o.shrink, "shrink", 1, "divide every size by `N`, to try the benchmark itself")
	flag.StringVar(&o.chart, "chart", "", "draw the tables of sandboxes in this SVG `file`")
	flag.Parse()
	if o.runs < 0 || o.shrink < 1 || o.shrink > 100 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bench: -runs cannot be negative, -shrink is from 1 to 100, and there are no arguments: see -help")
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
