package setup

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const program = "/opt/my tools/remit"

// A user has a home, and remit's state apart from it.
type user struct {
	*testing.T
	home string
	env  map[string]string
}

func newUser(t *testing.T) *user {
	home := t.TempDir()
	return &user{t, home, map[string]string{"HOME": home, "XDG_STATE_HOME": t.TempDir()}}
}

func (u *user) getenv(name string) string { return u.env[name] }

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) {
	path := filepath.Join(u.home, name)
	u.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o640)))
}

// files returns everything in the home, with "/" as the contents of a folder.
func (u *user) files() map[string]string {
	files := map[string]string{}
	u.check(fs.WalkDir(os.DirFS(u.home), ".", func(name string, entry fs.DirEntry, err error) error {
		data := []byte("/")
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(u.home, name))
		}
		files[name] = string(data)
		return err
	}))
	return files
}

func (u *user) wantFiles(want map[string]string) {
	u.Helper()
	if got := u.files(); !maps.Equal(got, want) {
		u.Fatalf("the home holds\n%q\nwant\n%q", got, want)
	}
}

func (u *user) apply(plan *Plan, err error) *Plan {
	u.Helper()
	u.check(err)
	u.check(plan.Apply())
	return plan
}

func (u *user) install(agent, remit string) *Plan {
	u.Helper()
	return u.apply(Install(agent, remit, u.getenv))
}

func (u *user) undo(agent string) *Plan {
	u.Helper()
	return u.apply(Undo(agent, u.getenv))
}

// In each sample the user later replaces "first" with "second".
var samples = []struct{ agent, file, text, gains string }{
	{"claude", ".claude/settings.json", `{
    "model": "first",
    "hooks": {
        "PreToolUse": [
            {"matcher": "Edit", "hooks": []}
        ]
    }
}`, `"'/opt/my tools/remit' hook claude"`},
	{"claude", ".claude.json", `{"userID":"first","mcpServers":{}}`, `"command": "/opt/my tools/remit"`},
	{"codex", ".codex/config.toml", "model = 'first'\n\n[features]\nshell_tool = true # mine\n\n[mcp_servers.docs]\ncommand = 'docs'\n", "shell_tool = false # mine"},
	{"codex", ".codex/config.toml", "# first\r\nmcp_servers = { docs = { command = 'docs' } }\r\n", "}\r\n\r\n[features]\r\nshell_tool = false\r\n"},
	{"codex", ".codex/config.toml", "# first\n[mcp_servers.remit]\ncommand = 'remit'\nargs = ['mcp', '--session', 'mine']\n", "remit\"\nargs = ['mcp', '--session', 'mine']\n"},
	{"opencode", ".config/opencode/opencode.json", "{\n\t\"model\": \"first\",\n\t\"permission\": \"ask\"\n}\n", `{"*":"ask","bash*":"deny","shell*":"deny"}`},
	{"opencode", ".config/opencode/opencode.jsonc", "{\n  // first\n  \"permission\": {\"bash\": \"allow\", \"*\": \"allow\"},\n}\n", `"*": "allow", "bash*": "deny", "shell*": "deny"}`},
	{"opencode", ".config/opencode/opencode.json", `{"model": "first", "permission": {"bash*": "ask", "*": "allow"}}`, `"*": "allow", "bash**": "deny", "shell*": "deny"}`},
	{"opencode", ".config/opencode/opencode.json", `{"model": "first", "permissions": [{"action": "*", "resource": "*", "effect": "allow"}]}`, `"resource":"*","effect":"deny"}]`},
	{"opencode", ".config/opencode/opencode.json", `{"model": "first", "mcp": {"remit": {"command": ["remit", "mcp", "--policy", "/p"]}}}`, `tools/remit","mcp","--policy","/p"]`},
	{"claude", ".claude/settings.json", `{"model": "first", "hooks": {"PreToolUse": [{"hooks":[]}, {"hooks":[{"command":"/gone/remit hook claude --policy /p","onFailure":"block"}]}]}}`,
		`[{"hooks":[]}, {"hooks":[{"command":"'/opt/my tools/remit' hook claude --policy /p","onFailure":"block"}]}]`},
	{"gemini", ".gemini/settings.json", `{"ui": {"theme": "first"}, "policyPaths": ["/etc/team"]}`, `/policies/remit.toml"]`},
	{"gemini", ".gemini/policies/remit.toml", "# first\n", `toolName = "run_shell_command", decision = "deny"`},
}

func TestInstallAndUndo(t *testing.T) {
	for _, s := range samples {
		t.Run(s.file, func(t *testing.T) {
			u := newUser(t)
			u.write(s.file, s.text)
			original := u.files()
			u.install(s.agent, program)
			installed := u.files()
			if !strings.Contains(installed[s.file], s.gains) {
				t.Errorf("the file lacks %q:\n%s", s.gains, installed[s.file])
			}
			if again := u.install(s.agent, program); len(again.Changes) > 0 {
				t.Errorf("a second setup changes\n%s", again.Changes[0].Diff())
			}
			u.undo(s.agent)
			u.wantFiles(original)

			// The user edits the file, and then remit moves.
			u.install(s.agent, "/old/remit")
			edit := func(files map[string]string) map[string]string {
				files[s.file] = strings.Replace(files[s.file], "first", "second", 1)
				return files
			}
			u.write(s.file, edit(u.files())[s.file])
			u.install(s.agent, program)
			u.wantFiles(edit(installed))
			if kept := u.undo(s.agent).Kept; kept != nil {
				t.Errorf("the undo left %q", kept)
			}
			u.wantFiles(edit(original))
		})
	}
}

func TestUndoRemovesWhatSetupCreated(t *testing.T) {
	for _, agent := range Agents() {
		u := newUser(t)
		empty := u.files()
		for _, change := range u.install(agent, program).Changes {
			// An agent may write the same settings again in its own layout.
			u.check(os.WriteFile(change.Path, append(change.After, '\n'), 0o600))
		}
		u.undo(agent)
		u.wantFiles(empty)
		if receipts, _ := filepath.Glob(u.env["XDG_STATE_HOME"] + "/remit/setup/*"); receipts != nil {
			t.Errorf("%s is left", receipts)
		}
	}
}

func TestAnEditedServerStaysWhole(t *testing.T) {
	const file = ".codex/config.toml"
	u := newUser(t)
	u.install("codex", program)
	edited := strings.Replace(u.files()[file], "14400", "60", 1)
	u.write(file, edited)
	if again := u.install("codex", program); len(again.Changes) > 0 {
		t.Errorf("a second setup changes\n%s", again.Changes[0].Diff())
	}
	kept := u.undo("codex").Kept
	if len(kept) != 1 || !strings.HasPrefix(kept[0], "mcp_servers.remit in ") {
		t.Errorf("the undo says that it left %q", kept)
	}
	if got, want := u.files()[file], strings.TrimPrefix(edited, "[features]\nshell_tool = false\n"); got != want {
		t.Errorf("the file is %q, want %q", got, want)
	}
}

func TestASecondSetupKeepsTheUsersEdits(t *testing.T) {
	for _, c := range []struct{ agent, file, old, edited string }{
		{"claude", ".claude/settings.json", "600", "900"},
		{"claude", ".claude/settings.json", "hook claude", "hook claude --policy /p"},
		{"opencode", ".config/opencode/opencode.json", `"mcp"` + "\n", `"mcp", "--policy", "/p"` + "\n"},
		{"gemini", ".gemini/policies/remit.toml", "}]", `}, { toolName = "web_fetch", decision = "deny" }]`},
	} {
		u := newUser(t)
		u.install(c.agent, program)
		before, after, found := strings.Cut(u.files()[c.file], c.old)
		u.write(c.file, before+c.edited+after)
		if again := u.install(c.agent, program); !found || len(again.Changes) > 0 {
			t.Errorf("after %s (made: %t) a second setup changes %s", c.edited, found, again.Changes)
		}
	}
}

func TestAReadOnlyFileStopsAllChanges(t *testing.T) {
	u := newUser(t)
	u.write(".claude.json", "{}")
	u.check(os.Chmod(u.home+"/.claude.json", 0o444))
	want := u.files()
	plan, err := Install("claude", program, u.getenv)
	u.check(err)
	if err := plan.Apply(); err == nil || !strings.Contains(err.Error(), "is read-only") {
		t.Errorf("Apply gives %v", err)
	}
	u.wantFiles(want)
}

func TestLinkAndModeStay(t *testing.T) {
	u := newUser(t)
	u.write("dotfiles/claude.json", "{}")
	link := u.home + "/.claude.json"
	u.check(errors.Join(os.Chmod(u.home+"/dotfiles/claude.json", 0o640), os.Symlink("dotfiles/claude.json", link)))
	u.install("claude", program)
	_, notLink := os.Readlink(link)
	info, err := os.Stat(link)
	u.check(errors.Join(notLink, err))
	if text := u.files()["dotfiles/claude.json"]; info.Mode() != 0o640 || !strings.Contains(text, program) {
		t.Errorf("the link's target has mode %v and holds %s", info.Mode(), text)
	}
}

func TestVariablesChooseTheFolder(t *testing.T) {
	for _, c := range []struct{ agent, variable, file string }{
		{"claude", "CLAUDE_CONFIG_DIR", "settings.json"},
		{"claude", "CLAUDE_CONFIG_DIR", ".claude.json"},
		{"codex", "CODEX_HOME", "config.toml"},
		{"opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"},
		{"opencode", "OPENCODE_CONFIG_DIR", "opencode.json"},
		{"gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"},
	} {
		u := newUser(t)
		u.env[c.variable] = "relative"
		if _, err := Install(c.agent, program, u.getenv); err == nil || !strings.Contains(err.Error(), c.variable) {
			t.Errorf("a relative %s gives %v", c.variable, err)
		}
		u.env[c.variable] = u.home + "/elsewhere"
		u.install(c.agent, program)
		if !strings.Contains(u.files()["elsewhere/"+c.file], program) {
			t.Errorf("with %s the home holds %q", c.variable, u.files())
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ agent, remit, file, text, want string }{
		{"claude", program, ".claude.json", `{"cut": `, ".claude.json: it is not valid JSON"},
		{"claude", program, ".claude.json", `{"mcpServers": {"remit": {"url": "http://remitd.example.test"}}}`, "needs another name"},
		{"claude", program, ".claude/settings.json/file", "", "not a regular file"},
		{"claude", program, ".claude/settings.json", `{"hooks": {"PreToolUse": {}}}`, "hooks.PreToolUse is not a list"},
		{"claude", program, ".claude.json", `{"mcpServers": {"remit": {"command": "sh", "args": ["-c", "remit mcp"]}}}`, "first argument is not mcp"},
		{"opencode", program, ".config/opencode/opencode.json", `{"mcp": {"remit": {"command": ["env", "remit", "mcp"]}}}`, "first argument is not mcp"},
		{"gemini", program, ".gemini/policies/remit.toml", `rule = [{toolName = "web_fetch", decision = "deny"}]`, "rules of yours"},
		{"gemini", "/opt/$USER/remit", "unused", "", "would misread"},
		{"codex", program, ".codex/config.toml", strings.Repeat("\n", maxSize+1), "larger than 16 MiB"},
		{"vim", program, "unused", "", "name one of claude, codex, opencode, gemini"},
	} {
		u := newUser(t)
		u.write(c.file, c.text)
		if _, err := Install(c.agent, c.remit, u.getenv); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", c.file, err, c.want)
		}
	}
}

func TestAFileThatChangesMeanwhileIsNotLost(t *testing.T) {
	u := newUser(t)
	plan, err := Install("claude", program, u.getenv)
	u.check(err)
	u.write(".claude.json", `{"new": true}`)
	want := u.files()
	if err := plan.Apply(); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("Apply gives %v", err)
	}
	u.wantFiles(want)
}

func TestUnreadableReceipts(t *testing.T) {
	u := newUser(t)
	path := u.install("codex", program).after.path
	for text, want := range map[string]string{
		`{"version": 2}`: "has version 2",
		`{"version": 1, "files": [{"path": "/a", "steps": [{}]}]}`: "is damaged",
		`{"version": 1, "fil`: "is damaged",
	} {
		u.check(os.WriteFile(path, []byte(text), 0o600))
		if _, err := Undo("codex", u.getenv); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

// FuzzSetup starts from any text in one of the samples' files.
func FuzzSetup(f *testing.F) {
	for i, s := range samples {
		f.Add(uint8(i), s.text)
	}
	f.Fuzz(func(t *testing.T, sample uint8, text string) {
		s := samples[int(sample)%len(samples)]
		config, err := locate(s.agent, func(name string) string { return map[string]string{"HOME": "/nonexistent"}[name] })
		if err != nil {
			t.Fatal(err)
		}
		targets := config.targets(program)
		target := targets[slices.IndexFunc(targets, func(t target) bool { return strings.Contains(s.file, filepath.Base(t.path)) })]
		written, steps, err := target.edit([]byte(text))
		if err != nil {
			return
		}
		if _, again, err := target.edit(written); err != nil || len(again) > 0 {
			t.Fatalf("a second setup of %q takes the steps %+v: %v", written, again, err)
		}
		// Without the digest, the undo has to go step by step.
		undone, kept, err := editedFile{Path: target.path, Original: []byte(text), Steps: steps}.revert(written)
		if err != nil || kept != nil {
			t.Fatalf("the undo of %q keeps %q: %v", written, kept, err)
		}
		if _, again, err := target.edit(undone); err != nil || len(again) != len(steps) {
			t.Errorf("the undo leaves %q, which takes the steps %+v: %v", undone, again, err)
		}
	})
}
