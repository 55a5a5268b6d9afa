// Remit decides who gets to run a command, confines it, and says what happened.
package main

import (
	"os"

	"github.com/remit/remit/internal/cli"
	_ "github.com/remit/remit/internal/headstart"
	"github.com/remit/remit/internal/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(cli.Main(os.Args[1:]))
}
