// Remit decides who gets to run a command, confines it, and says what happened.
package main

import (
	"os"

	"github.com/remit/remit/internal/cli"
	"github.com/remit/remit/internal/sandbox"
	_ "github.com/remit/remit/internal/sandbox/headstart" // It begins the sandbox of remit run.
)

func main() {
	sandbox.Init() // In a sandbox's init, this does not return.
	os.Exit(cli.Main(os.Args[1:]))
}
