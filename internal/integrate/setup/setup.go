// Package setup wires a coding agent to remit in the user's own configuration,
// and takes that back. Call [Install] or [Undo], show the [Plan], and then
// [Plan.Apply] it. [Verify] then tries the agent itself.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// A Plan is the changes that one command would make. Making it writes nothing.
type Plan struct {
	Changes []Change
	// Kept names the settings that an undo leaves, since the user has edited them.
	Kept []string

	before, after *receipt
	undoing       bool
}

// A Change is one file's contents before and after. Nil stands for no file.
type Change struct {
	Path          string
	Before, After []byte
}

// Diff returns the change as a unified diff.
func (c Change) Diff() []byte { return diff.Diff(c.Path, c.Before, c.Path, c.After) }

// Install plans to wire the named agent to the program at remit, an absolute path.
func Install(agent, remit string, getenv func(string) string) (*Plan, error) {
	config, plan, err := begin(agent, getenv)
	if err != nil {
		return nil, err
	}
	if err := config.checkProgram(remit); err != nil {
		return nil, err
	}
	for _, t := range config.targets(remit) {
		if err := plan.install(t); err != nil {
			return nil, untouched(t.path, err)
		}
	}
	return plan, nil
}

// Undo plans to take back what [Install] did for the named agent.
func Undo(agent string, getenv func(string) string) (*Plan, error) {
	_, plan, err := begin(agent, getenv)
	if err != nil {
		return nil, err
	}
	plan.undoing, plan.after.Files = true, nil
	for _, edited := range plan.before.Files {
		if err := plan.undo(edited); err != nil {
			return nil, untouched(edited.Path, err)
		}
	}
	return plan, nil
}

func begin(agent string, getenv func(string) string) (*configuration, *Plan, error) {
	config, err := locate(agent, getenv)
	if err != nil {
		return nil, nil, err
	}
	before, err := readReceipt(agent, config.dir, getenv)
	if err != nil {
		return nil, nil, err
	}
	after := *before
	after.Files = slices.Clone(before.Files)
	return config, &Plan{before: before, after: &after}, nil
}

func untouched(path string, err error) error {
	return fmt.Errorf("%s: %w; nothing was changed: correct that, and try again", path, err)
}

func (p *Plan) install(t target) error {
	current, err := readFile(t.path)
	if err != nil {
		return err
	}
	next, steps, err := t.edit(current)
	if err == nil && t.check != nil {
		err = t.check(current)
	}
	if err != nil || len(steps) == 0 {
		return err
	}
	edited := editedFile{Path: t.path, Original: current, Folders: missingFolders(t.path)}
	// Starting again from the user's own settings replaces the hook of a remit
	// that has moved, and keeps the way back.
	i := slices.IndexFunc(p.after.Files, func(e editedFile) bool { return e.Path == t.path })
	if i >= 0 {
		earlier := p.after.Files[i]
		p.after.Files = slices.Delete(p.after.Files, i, i+1)
		edited.Original, _, err = earlier.revert(current)
		if err != nil {
			return err
		}
		next, steps, err = t.edit(edited.Original)
		if err != nil {
			return err
		}
		if edited.Folders == nil {
			edited.Folders = earlier.Folders
		}
	}
	edited.Written, edited.Steps = digest(next), steps
	p.after.Files = append(p.after.Files, edited)
	p.Changes = append(p.Changes, Change{t.path, current, next})
	return nil
}

func (p *Plan) undo(edited editedFile) error {
	current, err := readFile(edited.Path)
	if err != nil {
		return err
	}
	next, kept, err := edited.revert(current)
	for _, path := range kept {
		p.Kept = append(p.Kept, fmt.Sprintf("%s in %s", path, edited.Path))
	}
	if err == nil && !same(current, next) {
		p.Changes = append(p.Changes, Change{edited.Path, current, next})
	}
	return err
}

// same tells an empty file from a missing one.
func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// edit returns data with the target's settings, and the steps that this took.
func (t target) edit(data []byte) ([]byte, []step, error) {
	file, err := configfile.Parse(t.path, data)
	if err != nil {
		return nil, nil, err
	}
	e := &editor{file: file}
	if err := t.configure(e); err != nil {
		return nil, nil, err
	}
	return file.Bytes(), e.steps, nil
}

// Apply writes the changes. If one fails, it takes back those before it.
func (p *Plan) Apply() error {
	// The receipt covers the files at every moment, in case remit is killed.
	if !p.undoing && len(p.Changes) > 0 {
		if err := p.after.save(); err != nil {
			return err
		}
	}
	for i, c := range p.Changes {
		if err := c.write(); err != nil {
			return errors.Join(err, p.rollBack(p.Changes[:i]))
		}
	}
	if !p.undoing {
		return nil
	}
	p.before.removeFolders()
	return p.after.save()
}

func (p *Plan) rollBack(written []Change) error {
	for _, c := range written {
		if err := (Change{c.Path, c.After, c.Before}).write(); err != nil {
			return err
		}
	}
	p.after.removeFolders()
	return p.before.save()
}
