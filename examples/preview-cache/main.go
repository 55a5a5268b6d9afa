// Preview-cache plays an agent's repair of a small project, with a scripted
// model, and fails unless remit reports it truthfully. Run it with make example.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

const disclaimer = "The model is scripted, and no API key is used. Only the agent, the sandbox and the checks are real."

func main() {
	remit := flag.String("remit", "bin/remit", "the `path` of remit")
	cli := flag.String("claude", "", "the `path` of Claude Code (default: the tested release, installed in "+peers+")")
	runtime := flag.String("runtime", "claude", "the agent's `runtime`: claude, api, or acp, for which opencode must be on PATH")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	fmt.Println(disclaimer)
	err := run(*remit, *cli, *runtime)
	fmt.Println("\n" + disclaimer)
	if err != nil {
		fmt.Fprintln(os.Stderr, "example:", err)
		os.Exit(1)
	}
}

func run(remit, cli, runtime string) (err error) {
	if runtime == "claude" {
		cli, err = findCLI(cli)
	}
	if err != nil {
		return err
	}
	// Not in /tmp, since the sandbox has its own.
	root, err := os.MkdirTemp("/var/tmp", "remit-example-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	f, err := newFixture(root, remit, cli, runtime)
	if err != nil {
		return err
	}
	defer f.close()

	conversation, request, err := nobodyApproves(f)
	if err != nil {
		return err
	}
	if err := approveOnce(f, conversation, request); err != nil {
		return err
	}
	return testTheTest(f)
}
