package journal

import "errors"

// StillOpen returns the files that the command may have open for writing. It waits for the copies that are under way.
func (r *Recorder) StillOpen() (open []Target) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.files {
		if copying := f.copying; copying != nil {
			r.mu.Unlock()
			<-copying
			r.mu.Lock()
		}
	}
	var present Examiner
	defer present.Close()
	for _, f := range r.open {
		names := presentNames(f.names, f.first.FileID)
		if !f.writing || len(names) == 0 {
			continue
		}
		if s, closed := present.ifClosed(names[0].Path, f.first.Inode); closed {
			f.left, f.writing = s, false
		} else {
			open = append(open, names[0])
		}
	}
	return open
}

// TakeOver notes a file that the command opened for writing under another recorder.
func (r *Recorder) TakeOver(t Target) error {
	for {
		err := r.Modify(t, Write, func() (State, error) { return t.State, nil })
		busy, ok := errors.AsType[Busy](err)
		if !ok {
			r.mu.Lock()
			defer r.mu.Unlock()
			if f := r.files[t.FileID]; f != nil {
				f.shared = false // The writer that was found is the command.
			}
			return err
		}
		<-busy
	}
}
