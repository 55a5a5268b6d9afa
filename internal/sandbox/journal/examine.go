package journal

import (
	"bytes"
	"crypto/sha256"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

// An Examiner reads the state and contents of paths without following a link in
// any element. It keeps the last parent open, as sorted paths mostly share theirs.
type Examiner struct {
	dir string // empty while fd is not open
	fd  int
	buf []byte
}

// Examine calls f with each index below n, on every processor. Neighbours share an examiner.
func Examine(n int, f func(e *Examiner, i int)) {
	const batch = 64
	var next atomic.Int64
	work := func() {
		var e Examiner
		defer e.Close()
		for {
			end := int(next.Add(batch))
			for i := end - batch; i < min(end, n); i++ {
				f(&e, i)
			}
			if end >= n {
				return
			}
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, n/batch) {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Sum returns the SHA-256 of the regular file that was just seen as s, or "" if it cannot be read.
func (e *Examiner) Sum(path string, s State) string {
	f, err := e.open(path, s.Inode)
	if err != nil {
		return ""
	}
	defer f.Close()
	return e.SumOf(f, s.Size)
}

// SumOf returns the SHA-256 of the next size bytes of r, or "" if it has fewer.
func (e *Examiner) SumOf(r io.Reader, size int64) string {
	h := sha256.New()
	if n, err := io.CopyBuffer(h, io.LimitReader(r, size), e.buffer()); err != nil || n != size {
		return ""
	}
	return string(h.Sum(nil))
}

// Holds reports whether the regular file that was just seen as s has the contents of r.
func (e *Examiner) Holds(path string, s State, r io.Reader) (bool, error) {
	f, err := e.open(path, s.Inode)
	if err != nil {
		return false, err
	}
	defer f.Close()
	buf := e.buffer()
	half := int64(len(buf) / 2)
	for left := s.Size; left > 0; left -= half {
		ours, theirs := buf[:min(left, half)], buf[half:][:min(left, half)]
		if _, err := io.ReadFull(f, ours); err != nil {
			return false, err
		}
		if _, err := io.ReadFull(r, theirs); err != nil || !bytes.Equal(ours, theirs) {
			return false, err
		}
	}
	return true, nil
}

func (e *Examiner) buffer() []byte {
	if e.buf == nil {
		e.buf = make([]byte, 64<<10)
	}
	return e.buf
}
