package layout

import (
	"os"
	"path/filepath"
	"slices"
)

// Programs such as ls and cp look before they open, and the watcher sees only
// opens. So a masked home keeps unreadable stand-ins for its folders and its
// best-known secrets: the look passes, and the open fails and is named.
var (
	secretFolders = []string{".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure"}
	secretFiles   = []string{".netrc", ".git-credentials", ".pypirc", ".pgpass", ".bash_history", ".zsh_history"}
	// Tools search a project's parents for these, and must not find one in the home.
	projectFolders = []string{".git", ".hg", ".jj", ".venv", ".yarn", ".mvn", "node_modules"}
)

// maxStubs bounds the stand-ins for one folder.
const maxStubs = 128

func (b builder) addStubs(home string) {
	for _, entry := range firstEntries(home) {
		name := entry.Name()
		path := filepath.Join(home, name)
		switch {
		case entry.IsDir() && slices.Contains(secretFolders, name):
			b.addStub(path, true)
			for _, secret := range firstEntries(path) {
				b.addStub(filepath.Join(path, secret.Name()), secret.IsDir())
			}
		case entry.IsDir() && !slices.Contains(projectFolders, name), slices.Contains(secretFiles, name):
			b.addStub(path, entry.IsDir())
		}
	}
}

func (b builder) addStub(path string, isDir bool) {
	if _, isLink := b.Links[path]; !isLink && b.enclosing(path).Access == Masked {
		b.Stubs[path] = isDir
	}
}

func firstEntries(dir string) []os.DirEntry {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(maxStubs) // Without a stand-in a path is still hidden.
	return entries
}
