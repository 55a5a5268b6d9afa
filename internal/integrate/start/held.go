package start

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox"
)

// A HeldFile is one of the agent's settings that it changed in its copy, and that is unchanged in the user's own folder.
type HeldFile struct {
	// Path is the user's file, and Copy the agent's.
	Path, Copy string
	// Diff is nil if the change cannot be applied, or is not fit to be read.
	Diff []byte

	before, after []byte
	executable    bool
}

// copyBack gives the user the agent's conversations, and returns what else it changed.
func (l *launch) copyBack() (held []HeldFile, err error) {
	for _, c := range l.copies {
		err = errors.Join(err, c.change(func(root *os.Root) error {
			held = append(held, c.changedSettings(root)...)
			return c.copyConversations(root)
		}))
	}
	return held, err
}

func (c *privateCopy) copyConversations(root *os.Root) (err error) {
	for _, name := range matching(root.FS(), c.conversations, doublestar.WithNoFollow()) {
		last, now := c.manifest.Files[name], stampOf(root.Lstat(name))
		// One that went on outside meanwhile stays as it is on both sides.
		if now == last.Copy || now == (stamp{}) || c.userStamp(name) != last.User {
			continue
		}
		copyErr := c.copyOut(root, name)
		if copyErr != nil {
			err = fmt.Errorf("cannot add %s to your history in %s: %w", name, c.user, copyErr)
			continue
		}
		c.manifest.Files[name] = pair{c.userStamp(name), now}
	}
	return err
}

func (c *privateCopy) copyOut(root *os.Root, name string) error {
	data, err := safefile.ReadIn(root, name, maxCopied)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.user, 0o700); err != nil {
		return err
	}
	user, err := os.OpenRoot(c.user)
	if err != nil {
		return err
	}
	defer user.Close()
	return put(user, name, data, 0o600)
}

func (c *privateCopy) changedSettings(root *os.Root) (held []HeldFile) {
	now := c.settingsNow(root)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] == c.before[name] {
			continue
		}
		h := HeldFile{Path: filepath.Join(c.user, name), Copy: filepath.Join(c.dir, name)}
		var userErr, copyErr error
		h.before, userErr = readOptional(h.Path, maxHeld)
		h.after, copyErr = safefile.ReadIn(root, name, maxHeld)
		copied := withoutSecrets(name, c.withoutSetup.of(h.Path, h.before), c.hasHosts)
		if userErr == nil && copyErr == nil && bytes.Equal(copied, h.after) {
			continue
		}
		// Applying must not take away a login or remit's own setup, which the copy lacks.
		whole := userErr == nil && copyErr == nil && !bytes.Contains(h.after, []byte(withheld)) && bytes.Equal(copied, h.before)
		if whole && utf8.Valid(h.after) && c.userStamp(name) == c.manifest.Files[name].User {
			h.Diff = diff.Diff(h.Path, h.before, h.Path, h.after)
		}
		info, err := root.Lstat(name)
		h.executable = err == nil && info.Mode()&0o100 != 0
		held = append(held, h)
	}
	return held
}

// OfferHeld shows the held changes that can be applied, and applies them if the person at tty says so.
func (s *Summary) OfferHeld(w io.Writer, tty *os.File) {
	offered := slices.DeleteFunc(slices.Clone(s.Held), func(h HeldFile) bool { return h.Diff == nil })
	if len(offered) == 0 || len(offered) > mostOffered {
		return
	}
	sandbox.DiscardInput(tty)
	fmt.Fprintln(w)
	for _, h := range offered {
		for _, line := range record.Untabbed(slices.Collect(strings.Lines(string(h.Diff)))) {
			fmt.Fprintln(w, "|", safetext.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	fmt.Fprintf(w, "\nThese changes to %s's settings count only under remit start, in this workspace. Outside, settings can run programs.\n", s.Agent)
	fmt.Fprint(w, "Type apply to make them in your own settings too, or press Enter: ")
	line, _ := bufio.NewReader(tty).ReadString('\n') // No line is no yes.
	if strings.TrimSpace(line) != "apply" {
		return
	}
	for _, h := range offered {
		if err := h.apply(); err != nil {
			say(w, "cannot change %s: %v", h.Path, err)
		} else {
			say(w, "changed %s", h.Path)
		}
	}
}

// apply makes the change of Diff in the user's own file.
func (h HeldFile) apply() error {
	now, err := readOptional(h.Path, maxHeld)
	if err != nil || !bytes.Equal(now, h.before) {
		return errors.New("it has changed meanwhile")
	}
	path, err := fspath.Resolve(h.Path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	opts := safefile.Options{Sync: true}
	opts.Like, _ = os.Stat(path) // There may be none.
	if h.executable {
		opts.Mode = 0o700
	}
	return safefile.WriteFile(path, h.after, opts)
}
