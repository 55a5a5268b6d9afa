package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
)

// A request's file is KEY/ID.grant-AUDIENCE if it was ever granted, and otherwise
// KEY/ID.ask-AUDIENCE, so that a claim can pass over all that cannot concern it.
// A name only says where to look: the contents decide.
type fileName struct {
	id       string
	granted  bool
	audience string
}

const (
	audienceLength = 16
	// releasedLength marks an audience of the first release. Any claim may be in it, until it is filed anew.
	releasedLength = 12
	// nobody is the audience of a request that answers no claim.
	nobody = "none"
	// indexFolder holds, under each request's ID, a link to its folder.
	indexFolder = "ids"
)

func folderOf(key string) string { return strings.TrimPrefix(key, "sha256:") }

func fileOf(r *Request) string {
	kind, to := "ask", audience(r, r.Session)
	if r.Scope != "" {
		kind = "grant"
	}
	if !r.Live() || r.Scope == Always {
		to = nobody
	} else if r.Scope == Workspace {
		to = audience(r, "")
	}
	return path.Join(folderOf(r.Key), r.ID+"."+kind+"-"+to)
}

// audience stands for the claims of r's action in one session, or with "" in all.
func audience(r *Request, session string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.digest(), r.Workspace, session))
	return hex.EncodeToString(sum[:audienceLength/2])
}

// digest stands for the action and all that it is bound to. The first release
// also bound two variables that remit set itself, and now sets otherwise.
func (r *Request) digest() string {
	facts := slices.DeleteFunc(slices.Clone(r.Bound), func(f action.Fact) bool {
		return f.Kind == action.Variable && (f.Name == "HOME" || f.Name == "CARGO_CARGO_NEW_VCS")
	})
	if len(facts) == len(r.Bound) {
		return r.Action.Digest
	}
	return r.Action.BoundSum(facts)
}

// parseName returns the zero name for a file that is no request's.
func parseName(name string) fileName {
	id, marks, _ := strings.Cut(path.Base(name), ".")
	kind, to, _ := strings.Cut(marks, "-")
	if (kind == "ask" || kind == "grant") && (to == nobody || len(to) == audienceLength || len(to) == releasedLength) {
		return fileName{id, kind == "grant", to}
	}
	return fileName{}
}
