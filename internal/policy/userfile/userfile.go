// Package userfile adds a grant's rules to the user's policy, and takes them
// out again, leaving every other byte as it is. Call [File.Add] first.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
)

// header starts a file that Add makes. A file with nothing else left is removed.
const header = "# Your remit policy. Approvals with the scope always add rules to it.\nversion: 1\n"

// A File is the user's policy, which need not exist.
type File struct {
	Path string
	// Options supplies the workspace and home, against which the result is checked.
	Options policy.Options
}

// Add appends rules, each a YAML flow mapping on one line, under the id
// grant-ID. A zero expiry is none. After an error the file is unchanged.
func (f File) Add(id string, rules []string, expires time.Time) error {
	if id == "" || strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return fmt.Errorf("%s is no grant's ID", yamlfile.Quote(id))
	}
	if len(rules) == 0 {
		return fmt.Errorf("grant %s has no rule to add; use another scope", id)
	}
	items := make([]string, len(rules))
	for i, rule := range rules {
		if !strings.HasPrefix(rule, "{") || !strings.HasSuffix(rule, "}") {
			return fmt.Errorf("the rule %s is not one {key: value} mapping", yamlfile.Quote(rule))
		}
		items[i] = "{id: " + policy.GrantPrefix + id + ", " + rule[1:len(rule)-1]
		if !expires.IsZero() {
			items[i] += `, expires: "` + expires.UTC().Format(time.RFC3339) + `"`
		}
		items[i] += "}"
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return fmt.Errorf("making the folder of your policy: %w", err)
	}
	return f.edit(func(old yamlfile.Editable) ([]byte, error) {
		if old.Info == nil {
			old.Data = []byte(header)
		}
		data, err := yamlfile.Append(old.Data, f.Path, "rules", items)
		if err != nil {
			return nil, err
		}
		_, err = policy.Parse(data, f.Path, f.Options)
		return data, err
	})
}

// Remove takes out the rules of a grant, if they are still there.
func (f File) Remove(id string) error {
	id = policy.GrantPrefix + id
	// A file without the rules need not be editable, or even valid. The NULs are those of UTF-16.
	data, err := yamlfile.ReadBytes(f.Path, f.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte(id)) {
		return nil
	}
	return f.edit(func(old yamlfile.Editable) ([]byte, error) { return yamlfile.Delete(old.Data, f.Path, "rules", id) })
}

func (f File) edit(change func(yamlfile.Editable) ([]byte, error)) error {
	old, err := yamlfile.OpenEditable(f.Path)
	if err != nil {
		return err
	}
	// The lock is on the folder, because the file gets replaced.
	dir, err := os.Open(filepath.Dir(old.Target))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := state.Lock(dir); err != nil {
		return fmt.Errorf("locking %s: %w", dir.Name(), err)
	}
	old, err = yamlfile.OpenEditable(f.Path)
	if err != nil {
		return err
	}
	data, err := change(old)
	if err != nil || bytes.Equal(data, old.Data) {
		return err
	}
	info, statErr := os.Lstat(f.Path)
	if statErr == nil && info.Mode().IsRegular() && string(data) == header {
		err = os.Remove(f.Path)
	} else {
		err = safefile.WriteFile(old.Target, data, safefile.Options{Like: old.Info, Sync: true})
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", f.Path, err)
	}
	return dir.Sync()
}
