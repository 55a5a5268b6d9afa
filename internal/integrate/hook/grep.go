package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

// maxExclusions bounds the patterns that are added to one search.
const maxExclusions = 200

// globSyntax matches what ripgrep might not take literally, or Claude Code might split a pattern at.
var globSyntax = regexp.MustCompile(`[^\w./-]+`)

// grep judges a search like any read, and has it leave out the hidden paths in its folder.
func (h *Hook) grep(ctx context.Context, call *Call, a action.Action) (Answer, error) {
	answer, err := h.file(ctx, call, a)
	if err != nil || answer.Effect == record.Deny {
		return answer, err
	}
	dir, err := fspath.Resolve(a.Tool.Subject)
	if err != nil {
		return Answer{}, err
	}
	files, _, err := h.Gate.Reach(action.Action{})
	if err != nil {
		return Answer{}, err
	}
	files.AddDotenv(dir)
	var patterns []string
	for _, zone := range files.Sorted() {
		if !unseen(zone) || zone.Absent || zone.Path == dir || !fspath.Within(zone.Path, dir) {
			continue
		}
		if zone.Access != layout.Hidden || dir == "/" || len(patterns) == maxExclusions {
			why := fmt.Sprintf("the search would read %s (%s); run grep in the shell, which leaves it out", zone.Path, explained(zone).Why)
			return h.block(a, dir, layout.Zone{Access: layout.Hidden, Why: why}, false)
		}
		// A pattern that starts with ** holds in whatever folder ripgrep is started.
		pattern := "!**" + globSyntax.ReplaceAllString(strings.TrimPrefix(zone.Path, dir), "*")
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	if len(patterns) == 0 {
		return answer, nil
	}
	// Of ripgrep's patterns, the last that matches decides.
	exclusions := strings.Join(patterns, " ")
	answer.Input = maps.Clone(call.fields)
	answer.Input["glob"], err = json.Marshal(strings.TrimSpace(call.fields.text("glob") + " " + exclusions))
	answer.Context = fmt.Sprintf("remit kept this search away from hidden files, with the patterns %.1000s", exclusions)
	return answer, err
}
