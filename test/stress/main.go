// Stress drives remit's built programs hard, as a user would, and prints a
// table of figures. It exits with 1 if it finds a fault.
//
//	go run ./test/stress [-only NAME,...] [-seed N] [-runs N] ...
//
// It uses only scratch folders and loopback, and mounts only in namespaces of
// its own. To add a suite, list it in suites.
package main

import (
	"flag"
	"fmt"
	"os"
)

// options are the flags. The seed fixes what is run and killed, but not how the machine schedules it.
type options struct {
	only, bin string
	seed      uint64

	runs, parallel, calls, room, races, rounds int
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run only the suites with these `names`, parted by commas")
	flag.StringVar(&o.bin, "bin", "", "use the remit and remitd in this `folder` instead of building them")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of every choice")
	flag.IntVar(&o.runs, "runs", 5000, "storm: runs in all, and a fifth as many at the reduced level")
	flag.IntVar(&o.parallel, "parallel", 32, "storm: runs at a time")
	flag.IntVar(&o.calls, "calls", 400, "host: commands sent to one remit mcp")
	flag.IntVar(&o.room, "room", 8, "faults: try the state folder with each number of free blocks and inodes below this")
	flag.IntVar(&o.races, "races", 16, "races: runs for each target at each level")
	flag.IntVar(&o.rounds, "rounds", 100, "races: tries of each system call in a run")
	flag.Parse()
	if min(o.runs, o.parallel, o.calls, o.room, o.races, o.rounds) < 1 || o.room > 30 {
		fmt.Fprintln(os.Stderr, "stress: a size is below 1, or -room is over 30: see -help")
		os.Exit(2)
	}
	check(run(o, flag.Args()))
}

// check ends the program if a fixture cannot be made.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "stress:", err)
		os.Exit(1)
	}
}
