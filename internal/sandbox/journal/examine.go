package journal

import (
	"crypto/sha256"
	"io"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/internal/base/gitrepo"
)

// An Examiner reads the state and contents of paths without following a link in
// any element. It keeps the last parent open, as sorted paths mostly share theirs.
type Examiner struct {
	dir string // empty while fd is not open
	fd  int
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

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Sum returns the SHA-256 of the regular file that was just seen as s, or "" if it cannot be read.
func (e *Examiner) Sum(path string, s State) string {
	f, err := e.Open(path, s)
	if err != nil {
		return ""
	}
	defer f.Close()
	return SumOf(f, s.Size)
}

// Staged is [Examiner.Sum] for [State.Staged].
func (e *Examiner) Staged(path string, s State) string {
	f, err := e.Open(path, s)
	if err != nil {
		return ""
	}
	defer f.Close()
	return gitrepo.IndexDigest(f, filepath.Dir(path))
}

// SumOf returns the SHA-256 of the next size bytes of r, or "" if it has fewer.
func SumOf(r io.Reader, size int64) string {
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	h := sha256.New()
	if n, err := io.CopyBuffer(h, io.LimitReader(r, size), buf[:]); err != nil || n != size {
		return ""
	}
	return string(h.Sum(nil))
}
