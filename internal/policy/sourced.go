package policy

import (
	"regexp"
	"strings"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
)

// maxSourced is the size of the largest sourced file that is judged by its contents.
const maxSourced = 256 << 10

// readScript reads a file in the workspace that the policy does not hide.
func (p *Policy) readScript(path string, in scope) (text string, ok bool) {
	target := in.resolve(path)
	if !fspath.Within(target, in.workspace) || p.forbidNeed("read", path, in).Effect != "" {
		return "", false
	}
	data, err := safefile.ReadFile(target, maxSourced)
	if err == nil && dotenv.Named(target) {
		return withoutValues(string(data))
	}
	return string(data), err == nil
}

// withoutValues returns the assignments of a .env file with unknown values, if
// it holds nothing else. The sandbox may hide it, so no word of it may reach a decision.
func withoutValues(text string) (_ string, ok bool) {
	plain := regexp.MustCompile(`^\s*(?:(?:export +)?(\w+)=(?:'[^']*'|"[^"$` + "`" + `\\]*"|[\w@%+=:,./-]*)(?:\s+#.*)?|#.*)?\s*$`)
	var names strings.Builder
	for line := range strings.Lines(text) {
		match := plain.FindStringSubmatch(line)
		if match == nil {
			return "", false
		}
		if match[1] != "" {
			names.WriteString(match[1] + "=$_\n")
		}
	}
	return names.String(), true
}
