// Remit decides who gets to run a command, confines it, and says what happened.
package main

import (
	"os"

	"github.com/remit/remit/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
