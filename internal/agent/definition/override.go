package definition

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

// An Override is a setting from a command line.
type Override struct {
	Flag   string // for messages
	Key    string // as in an agent file
	Values []string
}

// With returns a with each override in place of its own setting, validated.
// Relative paths start at dir. A file is written SRC=DEST.
func (a Agent) With(overrides []Override, dir, home string) (Agent, error) {
	r := reader{dir: dir, home: home, places: map[place]yamlfile.Node{}}
	for _, o := range overrides {
		r.places[place{key: o.Key}] = yamlfile.Argument(o.Flag, "")
		if err := r.override(&a, o); err != nil {
			return Agent{}, err
		}
	}
	// A script goes with the runtime that it was written for.
	_, newRuntime := r.places[place{key: "runtime"}]
	if _, newCommand := r.places[place{key: "command"}]; newRuntime && !newCommand && !a.RunsScript() {
		a.Command = ""
	}
	f := a.check()
	if f == nil {
		return a, nil
	}
	if _, isFlag := r.places[place{f.typeName, f.key}]; !isFlag && isMarkdown(a.Source) {
		return Agent{}, fmt.Errorf("the front matter of %s: %w", a.Source, f)
	}
	return Agent{}, r.locate(f)
}

func (r reader) override(a *Agent, o Override) (err error) {
	var items []yamlfile.Node
	for _, value := range o.Values {
		items = append(items, yamlfile.Argument(o.Flag, value))
	}
	all := yamlfile.Argument(o.Flag, strings.Join(o.Values, ","))
	switch {
	case o.Key == "outputs":
		a.Outputs, err = readEach(items, readOutput)
	case o.Key == "files":
		a.Files, err = readEach(items, r.fileArgument)
	case len(items) > 1 && o.Key != "tools" && o.Key != "disallowed_tools":
		err = all.Errorf("it is given twice; keep one")
	default:
		err = r.set(a, o.Key, all)
	}
	return err
}

func (r reader) fileArgument(n yamlfile.Node) (File, error) {
	text, err := n.Line()
	if err != nil {
		return File{}, err
	}
	if strings.Count(text, "=") != 1 {
		return File{}, n.Errorf("found %s; write SRC=DEST, and put a path that holds = in an agent file", yamlfile.Quote(text))
	}
	src, dest, _ := strings.Cut(text, "=")
	return r.filePair(yamlfile.Argument(n.Source(), src), yamlfile.Argument(n.Source(), dest))
}
