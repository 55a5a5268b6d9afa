package project

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
)

// tokenConfig is where git finds the first file that it inherits.
const tokenConfig = "/dev/fd/3" //nolint:gosec // It is only a path.

func (m Manager) basicToken() string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + m.Token))
}

// openTokenConfig returns settings that give the token to its site alone. The file has
// no name, so the token is in no list of processes, no environment and no folder.
func (m Manager) openTokenConfig() (*os.File, error) {
	file, err := os.CreateTemp(m.Dirs.State, "git-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		// After a redirect, git would send the header to the new host.
		_, err = fmt.Fprintf(file, "[http %q]\nextraHeader =\nextraHeader = Authorization: Basic %s\nfollowRedirects = false\n[credential %[1]q]\nhelper =\n",
			m.Site+"/", m.basicToken())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// withoutToken cleans git's messages, which quote whatever a server says.
func (m Manager) withoutToken() *strings.Replacer {
	return strings.NewReplacer(m.basicToken(), "[token]", m.Token, "[token]")
}
