package gate

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/sandbox/egress/authority"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/mask"
	"github.com/remit/remit/internal/sandbox/home"
)

const (
	dummySecret = "remit-dummy-secret"
	maxSecret   = 8 << 10
	// authorityLife is how long a run's authority lasts beyond the run's time limit.
	authorityLife = 24 * time.Hour
)

// httpEntries come from the top workspace, as a worktree has no copy of a secret's file.
func (g *Gate) httpEntries() []policy.HTTPEntry { return g.top().Policy.Sandbox.HTTP }

// withholdSecrets puts dummies in place of the secrets' variables, whether or not their hosts are open.
func (g *Gate) withholdSecrets(plan *home.Plan, bare bool) {
	for _, e := range g.httpEntries() {
		if e.Secret == nil {
			continue
		}
		if name := e.Secret.Env; name != "" {
			plan.Env = slices.DeleteFunc(plan.Env, func(variable string) bool { return variable == name+"="+g.getenv(name) })
			withhold(plan, strings.TrimSpace(g.getenv(name)))
		} else if secret, err := g.readSecret(e.Secret); err == nil { // An error matters only where the host is open.
			withhold(plan, secret)
		}
		// A session's own process may have a key of remit's under the same name.
		if e.Secret.Dummy != "" && !bare {
			plan.SetVariable(e.Secret.Dummy, dummySecret)
		}
	}
}

// withhold removes every variable that holds a copy of secret.
func withhold(plan *home.Plan, secret string) {
	plan.Env = slices.DeleteFunc(plan.Env, func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return len(secret) >= mask.MinSecret && strings.Contains(value, secret)
	})
}

// inspection reads the secrets of the hosts that are open, and has the sandbox
// trust an authority for those whose requests are read.
func (g *Gate) inspection(spec *sandbox.Spec, open hosts.List) (egress.Inspection, error) {
	var in egress.Inspection
	var inspected hosts.List
	for _, e := range g.httpEntries() {
		guard := egress.Guard{Host: e.Host, Source: e.Source, Trusted: !e.Untrusted, Allow: e.Allow}
		if open.Opens(e.Host) {
			inspected = append(inspected, e.Host)
		}
		if s := e.Secret; s != nil && (open.Opens(e.SecretHost()) || s.Plain && open.Opens(e.Host)) {
			secret, err := g.readSecret(s)
			if err != nil {
				return in, fmt.Errorf("%s: no secret for %s: %w", e.Source, e.Host, err)
			}
			withhold(&spec.Home, secret)
			in.Secrets.Add(secret)
			if s.User != "" {
				secret = base64.StdEncoding.EncodeToString([]byte(s.User + ":" + secret))
				in.Secrets.Add(secret)
			}
			guard.Header, guard.Value, guard.Plain = s.Header, strings.TrimSpace(s.Scheme+" "+secret), s.Plain
		}
		in.Guards = append(in.Guards, guard)
	}
	if inspected == nil {
		return in, nil
	}
	var err error
	if in.Authority, err = authority.New(inspected, authorityLife+spec.Limits.Timeout); err != nil {
		return in, fmt.Errorf("make the certificates for sandbox.http: %w", err)
	}
	in.Roots = sync.OnceValues(func() (*x509.CertPool, error) { return authority.Roots(g.getenv) })
	bundles, err := in.Authority.Bundles(func(name string) string {
		if name == authority.NpmVariable {
			return cmp.Or(g.getenv(name), spec.Home.NpmCAFile)
		}
		return g.getenv(name)
	})
	for _, bundle := range bundles {
		file := home.File{Path: home.Dir + "/.remit-trust/" + strings.ToLower(bundle.Variables[0]) + ".pem", Data: bundle.PEM}
		spec.Home.Files = append(spec.Home.Files, file)
		for _, name := range bundle.Variables {
			spec.Home.SetVariable(name, file.Path)
		}
	}
	return in, err
}

// inOwnFolders reports whether path leads into remit's state or caches. The state holds the dispatcher's token.
func (g *Gate) inOwnFolders(path string) bool {
	resolve := func(path string) string {
		resolved, _ := fspath.Resolve(path) // What cannot be resolved cannot be read.
		return cmp.Or(resolved, path)
	}
	return fspath.WithinAny(resolve(path), []string{resolve(g.dirs.State), resolve(g.dirs.Cache)})
}

func (g *Gate) readSecret(s *policy.Secret) (string, error) {
	place, secret := "$"+s.Env, g.getenv(s.Env)
	if s.File != "" {
		if g.inOwnFolders(s.File) {
			return "", fmt.Errorf("%s is one of remit's own files, which no policy can send out; keep the secret elsewhere", s.File)
		}
		data, err := yamlfile.ReadBytes(s.File, s.File)
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s does not exist; put the secret in it", s.File)
		} else if err != nil {
			return "", err
		}
		place, secret = s.File, strings.TrimPrefix(string(data), "\ufeff")
	}
	secret = strings.TrimSpace(secret)
	switch {
	case secret == "" && s.File == "":
		return "", fmt.Errorf("%s is not set; set it before starting remit", place)
	case len(secret) < mask.MinSecret || len(secret) > maxSecret:
		return "", fmt.Errorf("%s must hold %d to %d bytes; put the whole secret in it, and nothing else", place, mask.MinSecret, maxSecret)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return "", fmt.Errorf("%s holds several lines or a control character; put only the secret in it, as UTF-8", place)
	}
	return secret, nil
}
