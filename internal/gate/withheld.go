package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// The most that is searched for variables' names, of one file and of all.
const (
	maxSearchedFile = 256 << 10
	maxSearched     = 8 << 20
)

// The shell sets these itself, or they name something that the sandbox does not have.
var (
	unmissed         = []string{"PWD", "OLDPWD", "SHLVL", "HOSTNAME", "PS1", "DISPLAY", "EDITOR", "VISUAL", "PAGER", "MAIL"}
	unmissedPrefixes = []string{"REMIT_", "XDG_", "SSH_", "DBUS_", "WAYLAND_"}
)

// withheld returns the user's variables that the command lacked and may have
// wanted. After a success, that is only one which its own words expand.
func (e *explanation) withheld(failed bool) (found []record.Difference) {
	command := strings.Join(e.rec.Action.Argv, " ")
	if !failed && !strings.Contains(command, "$") {
		return nil
	}
	lacking := e.lackingVariables(command)
	search := func(text, where string) {
		for word := range strings.FieldsFuncSeq(text, endsName) {
			expands := func() bool { return strings.Contains(text, "$"+word) || strings.Contains(text, "${"+word) }
			if lacking[word] && (failed || expands()) {
				delete(lacking, word)
				detail := "is set outside, but not in the sandbox, and " + where + " names it"
				found = append(found, record.Difference{Kind: record.Withheld, Target: word, Detail: detail, Need: word})
			}
		}
	}
	search(command, "the command")
	searched := 0
	for _, path := range e.result.Opened {
		if len(lacking) == 0 || searched > maxSearched {
			break
		}
		text := e.readOpened(path)
		searched += len(text)
		search(text, strings.TrimPrefix(path, e.Workspace+"/"))
	}
	return found
}

func endsName(c rune) bool {
	return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
}

// lackingVariables leaves out what the command sets itself, and what no grant could pass on.
func (e *explanation) lackingVariables(command string) map[string]bool {
	lacking := map[string]bool{}
	for _, variable := range e.opts.Environ {
		name, value, _ := strings.Cut(variable, "=")
		lacking[name] = len(name) > 2 && value != ""
	}
	inside := state.Getenv(e.spec.Home.Env)
	maps.DeleteFunc(lacking, func(name string, isSet bool) bool {
		isSecret := func(entry policy.HTTPEntry) bool { return entry.Secret != nil && entry.Secret.Env == name }
		return !isSet || inside(name) != "" || strings.Contains(command, name+"=") ||
			home.Withheld(name) || slices.ContainsFunc(e.httpEntries(), isSecret) ||
			strings.HasSuffix(strings.ToUpper(name), "_PROXY") || slices.Contains(unmissed, name) ||
			slices.ContainsFunc(unmissedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return lacking
}

// readOpened follows no link, so it reads only what the command could. It returns "" for what it cannot read.
func (e *explanation) readOpened(path string) string {
	if e.spec.Layout.At(path).Access != layout.Writable {
		return ""
	}
	file, err := safefile.OpenResolved(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := safefile.ReadAll(file, maxSearchedFile)
	return string(data)
}
