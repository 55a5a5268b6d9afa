package yamlfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// mayWrite holds root to its own files too, since a replaced file changes owner.
func mayWrite(path string) error {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() {
		return errors.New("it or its folder belongs to another user")
	}
	return unix.Access(path, unix.W_OK)
}
