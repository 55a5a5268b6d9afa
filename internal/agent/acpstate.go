package agent

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/remit/remit/internal/base/safefile"
)

// acpSessionFile lies among the agent's own state, if the agent can load a session.
const acpSessionFile = "acp-session.json"

// packACPState returns the agent's regular files as a conversation: the protocol does not say which of them hold it.
func packACPState(config string) ([]byte, error) {
	root, err := os.OpenRoot(config)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		archive := tar.NewWriter(w)
		err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := safefile.ReadIn(root, name, maxUnpacked)
			if err == nil {
				err = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))})
			}
			if err == nil {
				_, err = archive.Write(data)
			}
			return err
		})
		w.CloseWithError(errors.Join(err, archive.Close()))
	}()
	return packConversation(r, MaxConversation)
}

// unpackACPState replaces an imported conversation with the files in it.
func unpackACPState(root *os.Root) error {
	file, err := root.Open(importedFile)
	if err != nil {
		return err
	}
	defer file.Close()
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return root.Remove(importedFile)
		} else if err != nil {
			return errors.New("the conversation is that of another runtime: go on with that, or start a new one")
		}
		data, err := io.ReadAll(archive)
		if err := errors.Join(err, root.MkdirAll(path.Dir(header.Name), 0o700), root.WriteFile(header.Name, data, 0o600)); err != nil {
			return err
		}
	}
}
