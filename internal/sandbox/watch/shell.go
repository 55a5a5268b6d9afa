//go:build linux

package watch

import "os"

// A firstProgram follows the directory of the command's first program, so that
// a shell's cd can carry over to the next command.
type firstProgram struct {
	// pid is 0 before the program starts, and -1 once another has taken its place.
	pid int
	dir string
}

// Dir returns where the first program last changed to, or "".
func (w *Watcher) Dir() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.first.dir
}

func (w *Watcher) noteExec(tid int) {
	switch w.first.pid {
	case 0:
		w.first.pid = tid
	case tid:
		w.first.pid = -1
	}
}

func (w *Watcher) chdir(c *call) answer {
	if int(c.tid) != w.first.pid {
		return proceed
	}
	if p, err := w.locate(c, cwd(0).followed()); err == nil && p.exists {
		if info, err := os.Stat(p.path); err == nil && info.IsDir() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.first.dir = p.path
		}
	}
	return proceed
}
