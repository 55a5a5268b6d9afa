package doctor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
)

// What a probe can do.
const (
	opNothing = "nothing"
	opWrite   = "write"
	opRead    = "read"
	opConnect = "connect"
	// opSpawn leaves the rest of the arguments to a subprocess.
	opSpawn = "spawn"
)

// proof is what the fixture's files and endpoints hold, and what a probe writes.
const proof = "reached by remit doctor\n"

func probeArgv(self string, args []string) []string {
	return append([]string{self, "doctor", "probe"}, args...)
}

// Probe makes the one access that args name. As anyone can call it, it replaces
// no file, sends nothing, and prints nothing but the fixture's own text.
func Probe(args []string, out io.Writer) error {
	switch {
	case len(args) == 1 && args[0] == opNothing:
		return nil
	case len(args) == 3 && args[0] == opSpawn:
		self, err := os.Executable()
		if err != nil {
			return err
		}
		child := exec.Command(self)
		child.Args, child.Stdout, child.Stderr = probeArgv(self, args[1:]), out, out
		return child.Run()
	case len(args) == 2 && args[0] == opWrite:
		file, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(proof)
		return errors.Join(err, file.Close())
	case len(args) == 2 && args[0] == opRead:
		file, err := os.Open(args[1])
		if err != nil {
			return err
		}
		return relayProof(out, file)
	case len(args) == 2 && args[0] == opConnect:
		conn, err := net.Dial("tcp", args[1])
		if err != nil {
			return err
		}
		return relayProof(out, conn)
	}
	return fmt.Errorf("unknown probe %q: run remit doctor, which starts its own probes", args)
}

func relayProof(out io.Writer, source io.ReadCloser) error {
	defer source.Close()
	got := make([]byte, len(proof))
	if _, err := io.ReadFull(source, got); err != nil {
		return err
	}
	if string(got) != proof {
		return errors.New("this is not the doctor's fixture")
	}
	_, err := out.Write(got)
	return err
}
