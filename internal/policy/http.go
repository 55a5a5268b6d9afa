package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

// maxHTTP bounds a file's sandbox.http, and the patterns of one entry.
const maxHTTP = 256

// An HTTPEntry limits the requests to a host, or adds a secret to them. It does not open the host.
type HTTPEntry struct {
	// Host is one name or address.
	Host hosts.Pattern
	// Allow is nil if the entry sets no limit.
	Allow  requests.Limit
	Secret *Secret
	Source string
	// Untrusted marks an entry of a workspace's file that is not trusted.
	Untrusted bool
}

// A Secret says where a header's value is kept, and how it is sent.
type Secret struct {
	// One of Env and File is set. File is absolute.
	Env, File string
	Header    string
	// Scheme goes before the value. With a User it is Basic.
	Scheme, User string
	// Dummy is the variable that holds a placeholder inside the sandbox, if any.
	Dummy string
	// Plain lets the header travel without TLS beyond loopback.
	Plain bool
}

// String describes the header, without its value.
func (s *Secret) String() string {
	text := s.Header + " from " + cmp.Or(s.File, "$"+s.Env)
	if s.Dummy != "" {
		text += ", with a dummy in $" + s.Dummy
	}
	if s.Plain {
		text += ", also without TLS"
	}
	return text
}

func (r roots) parseHTTP(n yamlfile.Node) ([]HTTPEntry, error) {
	entries, err := parseList(n, r.parseHTTPEntry)
	if len(entries) > maxHTTP {
		return nil, n.Errorf("there are more than %d entries; remove some", maxHTTP)
	}
	return entries, err
}

func (r roots) parseHTTPEntry(n yamlfile.Node) (HTTPEntry, error) {
	e := HTTPEntry{Source: n.Source()}
	fields, err := n.Fields("host", "allow", "secret")
	if err != nil {
		return e, err
	}
	for _, field := range fields {
		switch field.Key() {
		case "host":
			e.Host, err = parseValue(field, parseSingleHost)
		case "allow":
			e.Allow, err = parseList(field, func(item yamlfile.Node) (requests.Pattern, error) { return parseValue(item, parseRequest) })
			if len(e.Allow) > maxHTTP {
				err = field.Errorf("there are more than %d patterns; join some with * or **", maxHTTP)
			}
		case "secret":
			e.Secret, err = r.parseSecret(field)
		}
		if err != nil {
			return e, err
		}
	}
	switch {
	case e.Host == hosts.Pattern{}:
		return e, n.Errorf("the entry has no host; add one, such as host: registry.example.test")
	case e.Allow == nil && e.Secret == nil:
		return e, n.Errorf("the entry does nothing; add allow or secret, or list the host under sandbox.hosts")
	}
	return e, nil
}

func parseSingleHost(text string) (hosts.Pattern, error) {
	host, err := hosts.Parse(text)
	if err != nil {
		return host, err
	}
	if _, _, ok := host.Single(); !ok {
		return host, badEntry(text, "stands for many hosts; write an entry for each name or address")
	}
	return host, nil
}

func parseRequest(text string) (requests.Pattern, error) {
	p, err := requests.Parse(text)
	if err != nil {
		return p, badEntry(text, err.Error())
	}
	return p, nil
}

// parseSecret quotes no value in its errors, since one may be a pasted secret.
func (r roots) parseSecret(n yamlfile.Node) (*Secret, error) {
	if !n.IsMapping() {
		return nil, n.Errorf("a policy never holds the secret itself; write {env: VARIABLE} or {file: PATH}")
	}
	fields, err := n.Fields("env", "file", "header", "scheme", "user", "dummy", "plain")
	if err != nil {
		return nil, err
	}
	s := &Secret{Header: "Authorization"}
	for _, field := range fields {
		if _, err := field.Line(); err != nil {
			return nil, field.Errorf("the value is not one line of plain text; write one, without the secret itself")
		}
		switch field.Key() {
		case "env":
			s.Env, err = parseValue(field, checkVariable)
		case "file":
			s.File, err = parseValue(field, r.literalPath)
		case "header":
			s.Header, err = parseValue(field, checkHeader)
		case "scheme":
			s.Scheme, err = parseValue(field, checkScheme)
		case "user":
			s.User, err = field.Line()
			if strings.Contains(s.User, ":") {
				err = field.Errorf("the name holds a colon; write only the user, as the secret is the password")
			}
		case "dummy":
			s.Dummy, err = parseValue(field, checkVariable)
		case "plain":
			s.Plain, err = field.Bool()
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case (s.Env == "") == (s.File == ""):
		return nil, n.Errorf("say where the secret is kept; write either env or file")
	case s.User != "" && s.Scheme != "":
		return nil, n.Errorf("user means the scheme Basic; remove user or scheme")
	case s.User != "":
		s.Scheme = "Basic"
	case strings.EqualFold(s.Scheme, "none"):
		s.Scheme = ""
	case s.Scheme == "" && s.Header == "Authorization":
		s.Scheme = "Bearer"
	}
	s.Dummy = cmp.Or(s.Dummy, s.Env)
	return s, nil
}

func checkVariable(text string) (string, error) {
	if _, err := checkEnvName(text); err != nil || strings.HasSuffix(text, "*") {
		return "", errors.New("this is not a variable's name; write one such as NPM_TOKEN, without $ or a value")
	}
	return text, nil
}

func checkScheme(text string) (string, error) {
	if !httpguts.ValidHeaderFieldName(text) {
		return "", errors.New("this is not one word; write one such as Bearer or token, or none")
	}
	return text, nil
}

func checkHeader(text string) (string, error) {
	name := http.CanonicalHeaderKey(text)
	switch {
	case !httpguts.ValidHeaderFieldName(text):
		return "", errors.New("this is not a header's name; write one such as Authorization, without a value")
	case slices.Contains([]string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Trailer", "Upgrade", "Expect", "Range", "Accept-Encoding"}, name):
		return "", fmt.Errorf("%s controls the connection; name a header that carries credentials", name)
	}
	return name, nil
}

// leaveOutSecrets returns the limits of an untrusted layer.
func (l *Layer) leaveOutSecrets() []HTTPEntry {
	var limits []HTTPEntry
	for _, e := range l.Sandbox.HTTP {
		if e.Secret != nil {
			l.LeftOut = append(l.LeftOut, Entry{Value: fmt.Sprintf("sandbox.http: send %s the header %s", e.Host, e.Secret), Source: e.Source})
		}
		e.Secret, e.Untrusted = nil, true
		if e.Allow != nil {
			limits = append(limits, e)
		}
	}
	return limits
}

// secretFiles returns the patterns that hide the secrets' files.
func (s *Sandbox) secretFiles() (hide []Entry) {
	for _, e := range s.HTTP {
		if e.Secret != nil && e.Secret.File != "" {
			hide = append(hide, Entry{Value: escapeGlob(e.Secret.File), Source: e.Source})
		}
	}
	return hide
}

// checkSecrets refuses two secrets for one header.
func (s *Sandbox) checkSecrets() error {
	for i, e := range s.HTTP {
		if e.Secret == nil {
			continue
		}
		for _, earlier := range s.HTTP[:i] {
			if earlier.Secret != nil && earlier.Secret.Header == e.Secret.Header && *earlier.Secret != *e.Secret && earlier.SecretHost() == e.SecretHost() {
				return fmt.Errorf("%s: sandbox.http: %s already gets the header %s from %s; remove one of the secrets", e.Source, e.Host, e.Secret.Header, earlier.Source)
			}
		}
	}
	return nil
}

// SecretHost returns the host with the port to which a secret goes over TLS.
func (e HTTPEntry) SecretHost() hosts.Pattern { return e.Host.WithPort(cmp.Or(e.Host.Port(), 443)) }
