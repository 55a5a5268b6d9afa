package tools

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"sync"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/record"
)

const (
	// maxShown is the most characters of output that a model gets at once.
	maxShown = 30_000
	// maxShownOfError leaves room for remit's note, as the CLI cuts an error at
	// 10,000 characters and keeps no log of the rest.
	maxShownOfError = 7_000
	// maxHeld is enough bytes for maxShown characters.
	maxHeld = maxShown * utf8.UTFMax
	maxLog  = 64 << 20
)

// An output holds the head and tail of what was written since it was last
// taken. Its log is made once there is more than a model is sure to be shown.
type output struct {
	// file is the log on the host, and path the same in a sandbox. Without them, none is kept.
	file, path string

	mu         sync.Mutex
	head, tail []byte
	// size counts the bytes since the last take, and logged all that were due to the log.
	size, logged int64
	log          *os.File
	logErr       error
}

func (s *Set) newOutput() *output {
	name := record.NewID() + ".log"
	return &output{file: filepath.Join(s.config.LogDir, name), path: path.Join(s.config.LogPath, name)}
}

// openLog must come before any output is dropped.
func (o *output) openLog() {
	if o.file == "" || o.log != nil || o.logErr != nil {
		return
	}
	o.logErr = os.MkdirAll(filepath.Dir(o.file), 0o700)
	if o.logErr == nil {
		o.log, o.logErr = os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	o.writeLog(o.head)
}

func (o *output) writeLog(p []byte) {
	if room := maxLog - o.logged; o.log != nil && o.logErr == nil && room > 0 {
		_, o.logErr = o.log.Write(p[:min(int64(len(p)), room)])
	}
	o.logged += int64(len(p))
}

// Write never fails, so that a full disk does not stall the command.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size += int64(len(p))
	if o.size > maxShownOfError {
		o.openLog()
	}
	if o.log != nil {
		o.writeLog(p)
	}
	o.head = append(o.head, p[:min(len(p), maxHeld-len(o.head))]...)
	o.tail = append(o.tail, p[max(0, len(p)-maxHeld):]...)
	if len(o.tail) > 2*maxHeld {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-maxHeld:]...)
	}
	return len(p), nil
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		if err := o.log.Close(); o.logErr == nil {
			o.logErr = err
		}
	}
}

// conclude returns the rest of the output, and how its action ended.
func (o *output) conclude(rec *record.Record, err error) reply {
	var end reply
	end.conclude(rec, err)
	limit := maxShown
	if end.isError {
		limit = maxShownOfError
	}
	r := o.take(limit)
	end.output, end.remarks = r.output, append(r.remarks, end.remarks...)
	return end
}

// take returns the output since the last call, cut to limit characters.
func (o *output) take(limit int) (r reply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	head, tail, size := []rune(string(o.head)), []rune(string(o.tail)), o.size
	o.head, o.tail, o.size = nil, nil, 0
	if size <= maxHeld && len(head) <= limit {
		return reply{output: string(head)}
	}
	r.output = string(head[:limit/2]) + "\n[…]\n" + string(tail[len(tail)-limit/2:])
	where := "All of it is in " + o.path
	switch {
	case o.file == "":
		where = "To read it all, send it to a file."
	case o.logErr != nil:
		where = "Its log could not be written: " + o.logErr.Error()
	case o.logged > maxLog:
		where = fmt.Sprintf("Its first %d MiB are in %s", maxLog>>20, o.path)
	}
	r.remark("The output was %d bytes, so its middle is left out. %s", size, where)
	return r
}
