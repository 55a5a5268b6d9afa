package agent

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/remit/remit/internal/base/safefile"
)

const (
	// MaxConversation bounds what [Report.Conversation] returns, in bytes.
	MaxConversation = 32 << 20
	// maxUnpacked bounds a conversation as the CLI keeps it.
	maxUnpacked = 256 << 20

	// A packed conversation is this text, the version's byte, and the CLI's lines in gzip.
	conversationMagic   = "remit conversation\n"
	conversationVersion = 1

	// importedFile is where the CLI finds an imported conversation, in its own folder.
	importedFile = "imported.jsonl"
)

var (
	errLongConversation = errors.New("the conversation is over the limit of 32 MiB, or 256 MiB uncompressed: start a new one")
	errNoFolder         = errors.New("the report does not know its session's folder: use the one that Run returned")
)

// Conversation returns all that has been said, earlier runs included, for
// [Options.Conversation]. It is nil if the CLI saved none, and for runtime command.
func (r *Report) Conversation() ([]byte, error) {
	if r.dir == "" {
		return nil, errNoFolder
	}
	config := filepath.Join(r.dir, configFolder)
	if _, err := os.Lstat(filepath.Join(config, acpSessionFile)); err == nil {
		return packACPState(config)
	}
	file, err := openConversation(config, r.ID)
	if err != nil {
		return nil, fmt.Errorf("cannot read the conversation of the agent %s: %w", r.ID, err)
	} else if file == nil {
		return nil, nil
	}
	defer file.Close()
	return packConversation(file, MaxConversation)
}

// openConversation returns nil if there is none. The CLI can write to config, so no link is followed.
func openConversation(config, id string) (*os.File, error) {
	root, err := os.OpenRoot(config)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// The CLI names the file's folder after the workspace, by rules of its own.
	var name string
	err = fs.WalkDir(root.FS(), ".", func(at string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if match, _ := path.Match("projects/*/"+id+".jsonl", at); match {
			name = at
			if !entry.Type().IsRegular() {
				return fmt.Errorf("%q is not a regular file", at)
			}
			return fs.SkipAll
		}
		if entry.IsDir() && at != "." && at != "projects" && path.Dir(at) != "projects" {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil || name == "" {
		return nil, err
	}
	return safefile.OpenIn(root, name)
}

func packConversation(lines io.Reader, limit int) ([]byte, error) {
	packed := bytes.NewBuffer(append([]byte(conversationMagic), conversationVersion))
	w := gzip.NewWriter(packed)
	for size, ended := int64(0), false; !ended; {
		n, err := io.CopyN(w, lines, 1<<20)
		ended = errors.Is(err, io.EOF)
		if ended {
			err = w.Close()
		}
		if err != nil {
			return nil, err
		}
		size += n
		if size > maxUnpacked || packed.Len() > limit {
			return nil, errLongConversation
		}
	}
	return packed.Bytes(), nil
}

func unpackConversation(to io.Writer, packed []byte) error {
	rest, ok := bytes.CutPrefix(packed, []byte(conversationMagic))
	switch {
	case len(packed) > MaxConversation:
		return errLongConversation
	case !ok || len(rest) == 0:
		return errors.New("the conversation is not one that remit saved: start a new one")
	case rest[0] != conversationVersion:
		return fmt.Errorf("the conversation has version %d, and this remit reads %d: upgrade remit", rest[0], conversationVersion)
	}
	var size int64
	lines, err := gzip.NewReader(bytes.NewReader(rest[1:]))
	if err == nil {
		size, err = io.Copy(to, io.LimitReader(lines, maxUnpacked+1))
	}
	if err != nil {
		return fmt.Errorf("cannot unpack the conversation (%w): start a new one", err)
	} else if size > maxUnpacked {
		return errLongConversation
	}
	return nil
}

// receive puts an imported conversation where the CLI will look for it.
func (f *folder) receive(conversation []byte) error {
	file, err := os.OpenFile(filepath.Join(f.config, importedFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unpackConversation(file, conversation), file.Close())
}
