package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// execRemitd hands this command line to the remitd beside remit, which links
// the libraries that would slow every start of remit. It returns only on failure.
func execRemitd(what string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// PATH may hold folders that a confined command can write.
	program := filepath.Join(filepath.Dir(self), "remitd")
	err = syscall.Exec(program, append([]string{program}, os.Args[1:]...), os.Environ())
	return fmt.Errorf("%s is served by the program %s: %w: install remitd beside remit (no daemon has to run)", what, program, err)
}
