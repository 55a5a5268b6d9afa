package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A seed and a bundle are each a header, an empty line, and a pack. A seed's
// header lists the commits whose parents it lacks.
const (
	seedSignature   = "# remit seed 1\n"
	bundleSignature = "# v2 git bundle\n"
)

// An origin is where to get a base that the store lacks.
type origin struct {
	src  Source
	seed func() ([]byte, error)
}

// openAt returns the store with all of c in it. With a nil from, it must have the base already.
func (m Manager) openAt(ctx context.Context, id string, c Commits, from *origin) (*store, Commits, error) {
	c, err := c.checked()
	if err != nil {
		return nil, c, err
	}
	s, err := m.open(ctx, id)
	if err != nil {
		return nil, c, err
	}
	if s.notes.Base != c.Base {
		err = s.loadBase(ctx, c.Base, from)
	}
	if err == nil && (len(c.LFS) > 0 || c.Head != c.Base && !slices.Contains(s.notes.Clone, c.Head)) {
		err = s.unbundle(ctx, c)
		// A newer base may have merged history that a seed lacks.
		if err != nil && c.NewBase != "" && from != nil && s.fetchBase(ctx, from.src, c.Base) == nil {
			err = s.unbundle(ctx, c)
		}
	}
	if err != nil {
		s.close()
		return nil, c, err
	}
	return s, c, nil
}

func (s *store) loadBase(ctx context.Context, base string, from *origin) (err error) {
	if from == nil {
		return fmt.Errorf("project %s is not checked out on this machine", s.id)
	}
	var seed []byte
	if from.seed != nil {
		if seed, err = from.seed(); err != nil {
			return err
		}
	}
	if len(seed) == 0 {
		return s.fetchBase(ctx, from.src, base)
	}
	if err := s.unpackSeed(ctx, base, seed); err != nil {
		return fmt.Errorf("cannot use the stored copy of the project's base: %w", err)
	}
	return s.note(base)
}

func (s *store) unpackSeed(ctx context.Context, base string, seed []byte) error {
	shallow, pack, err := splitPack(seed, seedSignature)
	if err != nil {
		return err
	}
	if err := s.empty(); err != nil {
		return err
	}
	if len(shallow) > 0 {
		if err := os.WriteFile(filepath.Join(s.dir, "shallow"), shallow, 0o600); err != nil {
			return err
		}
	}
	// Its objects were checked as they came from the source.
	if _, err := s.run(ctx, command{args: []string{"index-pack", "--stdin"}, stdin: bytes.NewReader(pack)}); err != nil {
		return err
	}
	_, err = s.git(ctx, "rev-list", "--quiet", "--objects", base)
	return err
}

func (s *store) seed(ctx context.Context) ([]byte, error) {
	shallow, err := s.shallow()
	if err != nil {
		return nil, err
	}
	base := s.notes.Base
	seed, err := s.pack(ctx, seedSignature+string(shallow), MaxSeed, base)
	if errors.Is(err, errTooLarge) {
		seed, err = s.pack(ctx, seedSignature+base+"\n", MaxSeed, "--shallow "+base, base)
	}
	if errors.Is(err, errTooLarge) {
		return nil, nil
	}
	return seed, err
}

func (s *store) bundle(ctx context.Context, c Commits) ([]byte, error) {
	if c.Head == c.Base && len(c.LFS) == 0 {
		return nil, nil
	}
	header := fmt.Sprintf("%s-%s\n%s %s\n", bundleSignature, c.Base, c.Head, heads+OwnBranch(s.id))
	return s.pack(ctx, header, MaxBundle, append(c.beside(), c.Head, "^"+c.Base)...)
}

func (s *store) unbundle(ctx context.Context, c Commits) error {
	check := append([]string{"rev-list", "--quiet", "--objects", c.Head, "^" + c.Base}, c.beside()...)
	whole, err := s.succeeds(ctx, check...)
	if whole || err != nil {
		return err
	}
	_, pack, err := splitPack(c.Bundle, bundleSignature)
	if err == nil {
		err = s.indexPack(ctx, pack)
	}
	if err == nil {
		_, err = s.git(ctx, check...)
	}
	if err != nil {
		return fmt.Errorf("cannot use the project's stored commits: %w", err)
	}
	return nil
}

// pack returns header and the objects of revs, in at most limit bytes.
func (s *store) pack(ctx context.Context, header string, limit int, revs ...string) ([]byte, error) {
	pack, err := s.run(ctx, command{args: packArgs(), stdin: lines(revs...), limit: limit - len(header) - 1})
	if err != nil {
		return nil, err
	}
	return append([]byte(header+"\n"), pack...), nil
}

func packArgs() []string {
	return []string{"pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"}
}

// indexPack adds a pack if each object is well formed and links only to objects that exist.
func (s *store) indexPack(ctx context.Context, pack []byte) error {
	_, err := s.run(ctx, command{args: []string{"index-pack", "--stdin", "--strict"}, stdin: bytes.NewReader(pack)})
	return err
}

func splitPack(data []byte, signature string) (header, pack []byte, err error) {
	end := bytes.Index(data, []byte("\n\n"))
	if end < 0 || !bytes.HasPrefix(data, []byte(signature)) {
		return nil, nil, errors.New("the data is damaged, or from a newer version of remit")
	}
	return data[len(signature) : end+1], data[end+2:], nil
}
