// Package repourl checks the names of repositories and branches by their text
// alone. Call [Clean] before comparing two repositories or giving one to git.
package repourl

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxRepo   = 2048
	maxBranch = 200
	forms     = "give an absolute path, a file, https, http, ssh or git URL, or user@host:path"
)

// Clean returns the canonical spelling of a repository. A file URL becomes a
// path, a host goes to lower case, and default ports and final slashes go. A
// final .git stays, as it can name another repository. No error repeats repo,
// which may hold a secret.
func Clean(repo string) (string, error) {
	switch {
	case repo == "":
		return "", errors.New("the repository is missing: " + forms)
	case len(repo) > maxRepo:
		return "", fmt.Errorf("the repository's name is over %d bytes: shorten it", maxRepo)
	case !printable(repo):
		return "", errors.New("the repository's name holds a control character: remove it")
	case IsLocal(repo):
		return path.Clean(repo), nil
	case strings.Contains(repo, "://"):
		return cleanURL(repo)
	}
	return cleanSCP(repo)
}

// IsLocal reports whether a repository from [Clean] is a path on this machine.
func IsLocal(repo string) bool { return strings.HasPrefix(repo, "/") }

var (
	errForm     = errors.New("the repository is not in a known form: " + forms)
	errPassword = errors.New("the repository's URL holds a password: remove it, and use a git credential helper or an ssh key")
)

func cleanURL(repo string) (string, error) {
	u, err := url.Parse(repo)
	if err != nil || u.Opaque != "" {
		return "", errForm
	}
	_, has := u.User.Password()
	if has {
		return "", errPassword
	}
	// Forges take a token in the place of a user's name.
	if u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		return "", errors.New("the repository's URL holds a user's name, which may be a token: remove it, and use a git credential helper")
	}
	if strings.ContainsAny(repo, "?#") || !printable(u.Path) {
		return "", errors.New("the repository's URL holds a query, a fragment or a control character: remove it")
	}
	var defaultPort string
	switch u.Scheme {
	case "file":
		if u.User != nil || u.Host != "" && u.Host != "localhost" || !IsLocal(u.Path) {
			return "", errForm
		}
		return path.Clean(u.Path), nil
	case "https":
		defaultPort = ":443"
	case "http":
		defaultPort = ":80"
	case "git":
		defaultPort = ":9418"
	case "ssh": // Its default port is up to the user's ssh configuration.
	default:
		return "", errForm
	}
	twoPorts := strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[")
	if twoPorts || !isName(u.Hostname(), ":") || u.User != nil && !isName(u.User.Username(), "@+") {
		return "", errForm
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return strings.TrimRight(u.String(), "/"), nil
}

func cleanSCP(repo string) (string, error) {
	login, dir, _ := strings.Cut(repo, ":")
	user, host, hasUser := strings.Cut(login, "@")
	if !hasUser {
		user, host = "", login
	}
	if before, _, ok := strings.Cut(dir, "@"); ok && !hasUser && !strings.Contains(before, "/") {
		return "", errPassword
	}
	dir = strings.TrimRight(dir, "/")
	// A second colon makes the first word the name of a helper program.
	if !isName(host, "") || hasUser && !isName(user, "+") || dir == "" || dir[0] == ':' || dir[0] == '-' {
		return "", errForm
	}
	return strings.TrimSuffix(login, host) + strings.ToLower(host) + ":" + dir, nil
}

// isName accepts a host or user that ssh cannot take for an option.
func isName(s, extra string) bool {
	return s != "" && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-"+extra, r)
	})
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// CheckBranch refuses a name that git would refuse for a branch, or take for something else.
func CheckBranch(name string) error {
	if len(name) > maxBranch {
		return fmt.Errorf("the branch's name is over %d bytes: shorten it", maxBranch)
	}
	bad := !printable(name) || name == "HEAD" || name == "@" || strings.ContainsAny(name, ` ~^:?*[\`) ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".")
	for part := range strings.SplitSeq(name, "/") {
		bad = bad || part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock")
	}
	if bad {
		return fmt.Errorf("%q cannot name a branch: give a name such as main or fix/login", name)
	}
	return nil
}
