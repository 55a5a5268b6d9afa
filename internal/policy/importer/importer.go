// Package importer turns other agents' permission rules into a remit policy.
//
// Call Read for each file, then Import.
//
// Each format's order of precedence becomes one list in which the last match
// wins. An ask or deny that is about more than a command's words becomes a script
// rule. Where a rule has no exact form, an allow is left out and a deny or ask
// becomes a wider ask, or a wider deny if an ask could lift one. A Note says so.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/remit/remit/internal/policy"
)

// A Format names the agent whose rules a file holds.
type Format string

// The formats.
const (
	Claude   Format = "claude"
	OpenCode Format = "opencode"
	Codex    Format = "codex"
	Gemini   Format = "gemini"
)

// Valid reports whether Import reads f.
func (f Format) Valid() bool { return slices.Contains([]Format{Claude, OpenCode, Codex, Gemini}, f) }

const (
	maxFileSize = 1 << 20
	maxRules    = 10_000
	maxDepth    = 100
)

// A File is a source of rules.
type File struct {
	Name string
	Data []byte
}

// Read reads a file, and no more of it than Import needs to see that it is too large.
func Read(name string) (File, error) {
	f, err := os.Open(name)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	return File{name, data}, err
}

// A Result is an imported policy.
type Result struct {
	// Policy is YAML that loads. It holds the notes as comments.
	Policy string `json:"policy"`
	Notes  []Note `json:"notes"`
}

// A Note tells of a difference between the source and the policy.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Source is "file:line", or empty for what holds of the whole format.
	Source string `json:"source,omitempty"`
	Text   string `json:"text"`
}

func (n Note) String() string {
	if n.Source == "" {
		return fmt.Sprintf("%s: %s", n.Kind, n.Text)
	}
	return fmt.Sprintf("%s: %s: %s", n.Source, n.Kind, n.Text)
}

// A NoteKind says what became of a setting.
type NoteKind string

// The kinds of note.
const (
	Dropped  NoteKind = "dropped"
	Narrowed NoteKind = "narrowed"
	Widened  NoteKind = "widened"
	// Dead is a rule that had no effect in the source either.
	Dead NoteKind = "dead"
	// Implicit is what the other agent does without being told.
	Implicit NoteKind = "implicit"
)

// Import converts files, given in the order in which their agent loads them.
// An empty format is detected. Of opts it uses Workspace and Home.
func Import(format Format, files []File, opts policy.Options) (*Result, error) {
	files, err := decode(files)
	if err == nil && format == "" {
		format, err = detect(files)
	}
	if err != nil {
		return nil, err
	}
	d := &draft{format: format, home: opts.Home, fallback: ask, notes: []Note{}}
	switch format {
	case Claude:
		err = importClaude(d, files)
	case OpenCode:
		err = importOpenCode(d, files)
	case Codex:
		err = importCodex(d, files)
	case Gemini:
		err = importGemini(d, files)
	default:
		err = fmt.Errorf("unknown format %q: choose claude, opencode, codex or gemini", format)
	}
	if err == nil {
		err = d.checkSize()
	}
	if err != nil {
		return nil, err
	}
	d.replaceUnloadable(opts)
	d.removeDead()
	d.keepDenials()
	d.fitSandbox()
	d.keepDenials() // There may be new tool denies to keep.
	if err := d.removeShadowed(opts); err != nil {
		return nil, err
	}
	if err := d.noteMismatches(opts); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(d.rules, func(r rule) bool { return r.kind == run && r.effect != allow }) {
		d.note(Widened, "", "an ask or deny of a command also holds for its full path, after its global options, and behind sudo, xargs, sh -c, npx and their like")
	}
	if slices.ContainsFunc(d.rules, rule.deniesPaths) {
		d.note(Widened, "", "remit's sandbox holds every command to a read or edit deny, not only the agent's file tools")
	}
	return d.finish(opts)
}

// decode returns the files that hold anything, in UTF-8 and with plain line ends.
func decode(files []File) ([]File, error) {
	var decoded []File
	for _, f := range files {
		if len(f.Data) > maxFileSize {
			return nil, fmt.Errorf("%s is over the limit of 1 MiB: split it", f.Name)
		}
		data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), f.Data)
		if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
			return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", f.Name)
		}
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		if len(bytes.TrimSpace(data)) > 0 {
			decoded = append(decoded, File{f.Name, bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))})
		}
	}
	if len(decoded) == 0 {
		return nil, errors.New("every file given is empty: name one that holds rules")
	}
	return decoded, nil
}

func detect(files []File) (Format, error) {
	var format Format
	for _, f := range files {
		found, err := formatOf(f)
		switch {
		case err != nil:
			return "", err
		case found == "":
			return "", fmt.Errorf("cannot tell whose rules %s holds: add --from claude, opencode, codex or gemini", f.Name)
		case format != "" && found != format:
			return "", fmt.Errorf("%s is for %s, but %s is for %s: import one format at a time", files[0].Name, format, f.Name, found)
		}
		format = found
	}
	return format, nil
}

func formatOf(f File) (Format, error) {
	extension := filepath.Ext(f.Name)
	root, err := parseJSON(f)
	switch {
	case extension == ".rules":
		return Codex, nil
	case err == nil:
		return formatOfJSON(f, root), nil
	case extension == ".json" || extension == ".jsonc":
		return "", err
	}
	hasTable, hasCall := bytes.Contains(f.Data, []byte("[[rule]]")), bytes.Contains(f.Data, []byte("prefix_rule("))
	switch {
	case hasTable && !hasCall:
		return Gemini, nil
	case hasCall && !hasTable:
		return Codex, nil
	}
	return "", nil
}

func formatOfJSON(f File, root *node) Format {
	name, permissions := filepath.Base(f.Name), root.get("permissions")
	switch {
	case permissions.is(object) && root.get("permission") != nil:
		return ""
	case permissions.is(object):
		return Claude
	case permissions.is(array), root.get("permission") != nil, name == "opencode.json", name == "opencode.jsonc":
		return OpenCode
	case filepath.Base(filepath.Dir(f.Name)) == ".claude":
		return Claude
	}
	return ""
}
