package headstart

import (
	"os"

	"github.com/remit/remit/internal/sandbox/spawn"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		spawn.Prepare()
	}
}
