package approval

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate/binding"
)

// Stale names the bound files that no longer hold what they did when the request
// was made. A person judges a script by reading it, and must not read one version
// and approve another, which could then be put back.
func (r *Request) Stale() []string {
	var names []string
	for _, fact := range r.Bound {
		// The fact of a file that a command could change reads "sha256:HEX ... at PATH".
		sum, rest, _ := strings.Cut(fact.Sum, " ")
		_, path, found := strings.Cut(rest, " at ")
		if !found || !strings.HasPrefix(sum, "sha256:") {
			continue
		}
		// A person reads it by its name, which may be a link that has moved.
		if fact.Kind == action.File {
			path = fact.Name
			if !filepath.IsAbs(path) {
				path = r.Workspace + "/" + path // Cleaning would change what ".." means after a link.
			}
		}
		if !hasSum(path, sum) {
			names = append(names, fact.Name)
		}
	}
	return names
}

func hasSum(path, sum string) bool {
	file, err := safefile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(file, binding.MaxBytes+1))
	return err == nil && fmt.Sprintf("sha256:%x", hash.Sum(nil)) == sum
}
