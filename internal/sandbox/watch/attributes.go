//go:build linux

package watch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// edit makes a change to a file that keeps its names.
func (w *Watcher) edit(t *target, kind journal.Edit, do func() error) answer {
	if !t.recorded {
		return result(do())
	}
	return w.outcome(t, w.Changes.Modify(t.Target, kind, t.after(do)))
}

// touch makes a call that changes nothing but the times.
func (w *Watcher) touch(t *target, do func() error) answer {
	if !t.recorded {
		return result(do())
	}
	return result(w.Changes.SetTimes(t.Target, t.after(do)))
}

// after returns a function that calls do, and gives the state that t has then.
func (t *target) after(do func() error) func() (journal.State, error) {
	return func() (journal.State, error) {
		if err := do(); err != nil {
			return journal.State{}, err
		}
		if s, err := t.state(); err == nil {
			return s, nil
		}
		return t.State, nil // The change is made all the same.
	}
}

func chmod(o operand) handler {
	return func(w *Watcher, c *call) answer {
		t, mode := w.fileAt(c, o), uint32(o.after(c, 1))&0o7777
		same := t.Exists && t.Mode&^fs.ModeType == journal.FileMode(mode)
		if same && w.isProtected(t) {
			return answer{}
		}
		// What git and remit can still look into keeps its protection.
		t.harmless = same || t.Mode.IsDir() && mode&0o500 == 0o500
		if t.harmless && mode&^uint32(t.Mode)&0o002 != 0 && w.Layout.Known(t.Path, new(gitrepo.Judge)).Control.Kind != gitrepo.Pointer {
			t.harmless = false // It would open the folder to every user.
		}
		if !t.harmless && t.Mode.IsDir() && filepath.Base(t.Path) == ".git" && !w.Layout.Unprotected {
			return w.refusePinned(t.Path)
		}
		if a, ours := w.judge(edit, t); !ours {
			return a
		}
		do := func() error { return unix.Chmod(self(t.file), mode) }
		switch {
		case t.IsLink():
			return answer{errno: unix.EOPNOTSUPP}
		case same:
			return w.touch(t, do)
		}
		return w.edit(t, journal.SetMode, do)
	}
}

func chown(o operand) handler {
	return func(w *Watcher, c *call) answer {
		t, uid, gid := w.fileAt(c, o), int32(o.after(c, 1)), int32(o.after(c, 2))
		t.harmless = true
		if a, ours := w.judge(edit, t); !ours {
			return a
		}
		do := func() error {
			err := unix.Fchownat(t.file, "", int(uid), int(gid), unix.AT_EMPTY_PATH)
			if errors.Is(err, unix.EINVAL) {
				return unix.EPERM // The id has no place in the sandbox, and outside it would not be the user's to give.
			}
			return err
		}
		var st unix.Stat_t
		if err := unix.Fstat(t.file, &st); err != nil {
			return result(err)
		}
		// Even a call that changes neither id clears the set-ID bits.
		if (gid == -1 || uint32(gid) == st.Gid) && st.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 {
			return w.touch(t, do)
		}
		return w.edit(t, journal.SetMode, do)
	}
}

// setTimes answers a call whose times count in that unit. No path means the descriptor itself.
func setTimes(o operand, unit time.Duration) handler {
	return func(w *Watcher, c *call) answer {
		times, err := c.times(o.after(c, 1), unit)
		if err != nil || times != nil && times[0].Nsec == unix.UTIME_OMIT && times[1].Nsec == unix.UTIME_OMIT {
			return result(err)
		}
		var t *target
		if o.dir != none && c.args[o.path] == 0 && int32(c.args[o.dir]) != unix.AT_FDCWD {
			t = w.fileAt(c, descriptor())
		} else {
			t = w.fileAt(c, o)
		}
		t.harmless = true
		if a, ours := w.judge(edit, t); !ours {
			return a
		}
		return w.touch(t, func() error { return unix.UtimesNanoAt(unix.AT_FDCWD, self(t.file), times, 0) })
	}
}

// times reads the two times at pointer. They are nil for the present.
func (c *call) times(pointer uint64, unit time.Duration) ([]unix.Timespec, error) {
	if pointer == 0 {
		return nil, nil
	}
	raw, times := make([]byte, 32), make([]unix.Timespec, 2)
	if unit == time.Second {
		raw = raw[:16]
	}
	if err := c.read(pointer, raw); err != nil {
		return nil, err
	}
	for i := range times {
		field := raw[i*len(raw)/2:]
		times[i].Sec = int64(binary.NativeEndian.Uint64(field))
		if unit == time.Second {
			continue
		}
		fraction := int64(binary.NativeEndian.Uint64(field[8:]))
		if unit == time.Microsecond && (fraction < 0 || fraction >= 1e6) {
			return nil, unix.EINVAL
		}
		times[i].Nsec = fraction * int64(unit)
	}
	return times, nil
}

func setAttribute(o operand) handler {
	return func(w *Watcher, c *call) answer {
		const maxValue = 64 << 10
		if o.after(c, 3) > maxValue {
			return answer{errno: unix.E2BIG}
		}
		value := make([]byte, o.after(c, 3))
		if err := c.read(o.after(c, 2), value); err != nil {
			return result(err)
		}
		return w.editAttribute(c, o, func(path, name string) error { return unix.Setxattr(path, name, value, int(int32(o.after(c, 4)))) })
	}
}

func removeAttribute(o operand) handler {
	return func(w *Watcher, c *call) answer { return w.editAttribute(c, o, unix.Removexattr) }
}

func (w *Watcher) editAttribute(c *call, o operand, do func(path, name string) error) answer {
	const maxName = 255
	name, err := c.readString(o.after(c, 1), c.buf[:maxName+1])
	if errors.Is(err, unix.ENAMETOOLONG) {
		return answer{errno: unix.ERANGE}
	} else if err != nil {
		return result(err)
	}
	t := w.fileAt(c, o)
	if a, ours := w.judge(edit, t); !ours {
		return a
	}
	return w.edit(t, journal.SetAttrs, func() error { return do(self(t.file), name) })
}
