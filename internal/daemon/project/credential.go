package project

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// tokenConfig is where git finds the first file that it inherits.
const tokenConfig = "/dev/fd/3" //nolint:gosec // It is only a path.

// tokenSettings allow no redirect, after which git would send the header to the new host.
// They also turn the ssh URLs by which submodules often name the same forge into the site's.
const tokenSettings = `[http %[1]q]
extraHeader =
extraHeader = Authorization: Basic %[2]s
followRedirects = false
[credential %[1]q]
helper =
[url %[1]q]
insteadOf = git@%[3]s:
insteadOf = ssh://git@%[3]s/
`

func (m Manager) basicToken() string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + m.Token))
}

// openTokenConfig returns settings that give the token to its site alone. The file has
// no name, so the token is in no list of processes, no environment and no folder.
func (m Manager) openTokenConfig() (*os.File, error) {
	site, err := url.Parse(m.Site)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(m.Dirs.State, "git-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = fmt.Fprintf(file, tokenSettings, m.Site+"/", m.basicToken(), site.Hostname())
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
