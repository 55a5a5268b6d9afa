//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

// A fixture is a user's machine: a home, a workspace, and a folder outside both.
type fixture struct {
	*testing.T
	root, home, workspace, outside string
	env                            []string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	root := scratchDir(t)
	f := &fixture{T: t, root: root, home: root + "/home", workspace: root + "/ws", outside: root + "/outside"}
	var err error
	f.env, err = furnish(root)
	f.check(err)
	return f
}

func scratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp(scratchRoot, "remit-") //nolint:usetesting // t.TempDir is in /tmp.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Go's module cache is read-only.
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return err
		})
		if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// furnish makes the fixture's folders in root, and returns its environment.
func furnish(root string) ([]string, error) {
	env := []string{"HOME=" + root + "/home", "PATH=" + binDir + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm", "REMIT_NO_PROMPT=1"}
	return env, errors.Join(
		os.MkdirAll(root+"/home/.config/remit", 0o755), os.MkdirAll(root+"/ws", 0o755), os.MkdirAll(root+"/outside", 0o755),
		os.WriteFile(root+"/home/.gitconfig", []byte("[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\n"), 0o644),
		addConsent(root+"/home/.config/remit/policy.yaml"))
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(path, text string) {
	f.Helper()
	f.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

// policy sets the user's policy.
func (f *fixture) policy(format string, args ...any) {
	f.Helper()
	f.write(f.home+"/.config/remit/policy.yaml", consenting(fmt.Sprintf(format, args...)))
}

// command prepares remit in the workspace.
func (f *fixture) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), binDir+"/remit", args...)
	cmd.Dir, cmd.Env = f.workspace, f.env
	return cmd
}

type output struct {
	stdout, stderr string
	status         int
}

// outputOf runs cmd to its end.
func (f *fixture) outputOf(cmd *exec.Cmd) output {
	f.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		f.Fatal(err)
	}
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// remit runs remit to its end.
func (f *fixture) remit(args ...string) output {
	f.Helper()
	return f.outputOf(f.command(args...))
}

// succeed runs remit, wants the status 0, and returns its standard output.
func (f *fixture) succeed(args ...string) string {
	f.Helper()
	out := f.remit(args...)
	if out.status != 0 {
		f.Fatalf("remit %q: %+v", args, out)
	}
	return out.stdout
}

// wantSaid checks the status, and that either stream holds each text.
func (f *fixture) wantSaid(out output, status int, texts ...string) {
	f.Helper()
	for _, text := range append(texts, "") {
		if out.status != status || !strings.Contains(out.stdout+out.stderr, text) {
			f.Fatalf("want status %d and %q, got %d:\n%s%s", status, text, out.status, out.stdout, out.stderr)
		}
	}
}

// last returns the newest record.
func (f *fixture) last() *record.Record {
	f.Helper()
	return printedJSON[*record.Record](f, "show", "last")
}

func printedJSON[T any](f *fixture, args ...string) (value T) {
	f.Helper()
	f.check(json.Unmarshal([]byte(f.succeed(append(args, "--json")...)), &value))
	return value
}

// wantLast compares the newest record with lines in the form of [facts].
func (f *fixture) wantLast(lines ...string) {
	f.Helper()
	rec := f.last()
	if got, want := facts(rec), strings.Join(lines, "\n")+"\n"; got != want {
		f.Fatalf("the record says\n%swant\n%s%s", got, want, rec.Error)
	}
}

// facts tells a record in lines: "blocked 1" for its outcome and status, then
// one like "write /a/b" for each block and "created c/d" for each change.
func facts(rec *record.Record) string {
	var text strings.Builder
	fmt.Fprintln(&text, rec.Outcome, rec.ExitCode)
	for _, b := range rec.Blocked {
		fmt.Fprintln(&text, b.Kind, b.Target)
	}
	for _, c := range rec.Changes {
		fmt.Fprintln(&text, c.Change, c.Path)
	}
	return text.String()
}
