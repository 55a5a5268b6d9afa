package pgtest

import (
	"os"
	"syscall"
)

const nobody = 65534

// unprivileged says how to start a program that is to own dir. PostgreSQL
// refuses root, and initdb a user without a name, so it always runs as nobody:
// really where the caller can give dir away, and else in a user namespace.
func unprivileged(dir string) (*syscall.SysProcAttr, error) {
	// On SIGQUIT the server ends its children and frees its shared memory.
	attr := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Getuid() == 0 && os.Chown(dir, nobody, nobody) == nil {
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		return attr, nil
	}
	attr.Cloneflags = syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}}
	return attr, nil
}
