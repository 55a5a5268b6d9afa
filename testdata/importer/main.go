// Importer is built in a module of its own. In the workspace that its first
// argument names, it tries to write to its second, and prints what was blocked.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/remit/remit"
)

func main() {
	gate, err := remit.Open(os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	rec, err := gate.Run(context.Background(), &remit.Cmd{Args: []string{"touch", os.Args[2]}})
	if err != nil {
		log.Fatal(err)
	}
	for _, block := range rec.Blocked {
		fmt.Println(rec.Outcome, block.Kind, block.Target)
	}
}
