//go:build linux

package inside

import (
	"errors"
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/machine"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/terminal"
	"github.com/remit/remit/internal/sandbox/wire"
)

// prepare does all that comes before the command, and tells the host that it is ready.
func (in *state) prepare() (err error) {
	if !in.bare {
		if err := mapOwnIDs(os.Args[2], os.Args[3]); err != nil {
			return err
		}
	}
	// The command must inherit no descriptor, and must not reach init's through /proc.
	err = errors.Join(unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if err != nil {
		return err
	}
	var ready []int
	if !in.bare {
		dns, err := setUpNetwork()
		if err != nil {
			return fmt.Errorf("set up the network: %w", err)
		}
		defer unix.Close(dns)
		ready = []int{dns}
	}
	if err := in.receiveSpec(); err != nil {
		return err
	}
	if in.landlock, err = landlockABI(in.Spec.MaxLandlock); err != nil {
		return err
	}
	if err := in.checkLevel(); err != nil {
		return err
	}
	if err := in.mountLayout(); err != nil {
		return err
	}
	if err := unix.Chdir(in.Spec.Dir); err != nil {
		return fmt.Errorf("enter %s: %w", in.Spec.Dir, err)
	}
	if err := in.receiveLaunch(); err != nil {
		return err
	}
	if in.table != nil {
		ready = append(ready, in.table.Scratch)
	}
	var master int
	if master, in.tty, in.stdio, err = terminal.Private(); err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	} else if in.tty >= 0 {
		defer unix.Close(master)
		ready = append(ready, master)
	}
	m := wire.Message{Kind: wire.MsgReady}
	if in.Spec.Reduced {
		m.Isolation = new(in.isolation())
	}
	return in.host.channel.Send(m, ready...)
}

func (in *state) mountLayout() (err error) {
	// The command's umask must not shape the mounts.
	defer unix.Umask(unix.Umask(0))
	if in.bare {
		return in.makePrivateFolders()
	}
	in.table, err = mounts.Build(mounts.Plan{
		Layout: in.Spec.Layout, Home: in.Spec.Home, CacheDir: in.Spec.CacheDir, LayerDir: in.Spec.LayerDir,
		Tmp: in.Spec.Tmp, Files: networkFiles(), ScratchSize: in.Spec.Limits.Scratch,
	})
	return err
}

// mapOwnIDs gives the user the same uid and gid in the new user namespace.
func mapOwnIDs(uid, gid string) error {
	for _, file := range [][2]string{{"uid_map", uid + " " + uid + " 1"}, {"setgroups", "deny"}, {"gid_map", gid + " " + gid + " 1"}} {
		if err := writeSetting("/proc/self/"+file[0], file[1]); err != nil {
			return wire.UnfitError{Err: fmt.Errorf("map the user's ids: %w", err), Step: machine.Capabilities}
		}
	}
	return nil
}

func writeSetting(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		_, err = unix.Write(fd, []byte(value))
	}
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}
