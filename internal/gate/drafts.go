package gate

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
)

// maxDraft bounds the files whose difference a question shows.
const maxDraft = 256 << 10

// draftName matches the file that Claude Code writes, and then renames over the one that it edits.
var draftName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)\.tmp\.\d+\.[0-9a-f]+$`) })

// takeDraft reports whether path is a new draft of a file that is not denied. The question then waits for the rename.
func (e *edits) takeDraft(path string) bool {
	parts := draftName().FindStringSubmatch(path)
	if parts == nil {
		return false
	}
	if _, err := os.Lstat(path); e.drafts[parts[1]] != path && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	for _, name := range parts {
		if d, err := e.gate.Check(e.action(name)); err != nil || d.Effect == record.Deny {
			return false
		}
	}
	e.drafts[parts[1]] = path
	return true
}

// draftDiff shows how the draft of path differs from it, or returns "".
func (e *edits) draftDiff(path string) string {
	read := func(path string) ([]byte, error) {
		file, err := safefile.OpenResolved(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return safefile.ReadAll(file, maxDraft)
	}
	if e.drafts[path] == "" || dotenv.Named(path) {
		return ""
	}
	after, err := read(e.drafts[path])
	if err != nil || !utf8.Valid(after) {
		return ""
	}
	before, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return "the agent's draft; a yes is for the file, whatever is then written:\n" + string(diff.Diff("now", before, "draft", after))
}
