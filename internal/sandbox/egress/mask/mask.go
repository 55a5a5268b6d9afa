// Package mask writes stars over secrets, and keeps the text's length.
//
// Call [Set.Add] for each secret, then pass text through [Set.Text] or [Set.Reader].
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
)

// MinSecret is the length below which a secret cannot be told from other text.
const MinSecret = 8

// A Set holds the spellings of some secrets.
type Set struct{ spellings [][]byte }

// Add adds a secret of at least [MinSecret] bytes, as it is and as URLs, JSON, HTML and base64 spell it.
func (s *Set) Add(secret string) {
	spellings := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret)}
	// Writers of JSON differ in whether they escape <, > and &, and in whether they escape /.
	for _, escapeHTML := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(secret) // Every string has a JSON form.
		inJSON := strings.TrimSuffix(quoted.String()[1:], "\"\n")
		spellings = append(spellings, inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	// Inside longer base64, the digits depend on where the secret starts in a group of three bytes.
	for lead := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			digits := encoding.EncodeToString(append(make([]byte, lead), secret...))
			spellings = append(spellings, digits[(lead*8+5)/6:(lead+len(secret))*8/6])
		}
	}
	for _, spelling := range spellings {
		if !slices.ContainsFunc(s.spellings, func(known []byte) bool { return string(known) == spelling }) {
			s.spellings = append(s.spellings, []byte(spelling))
		}
	}
}

// Text returns text without the secrets.
func (s *Set) Text(text string) string {
	masked := []byte(text)
	s.cover(masked, []byte(text))
	return string(masked)
}

// InName reports whether a header's name, whose case is lost, holds a secret.
func (s *Set) InName(name string) bool {
	lower := bytes.ToLower([]byte(name))
	return slices.ContainsFunc(s.spellings, func(secret []byte) bool { return bytes.Contains(lower, bytes.ToLower(secret)) })
}

// cover puts stars in masked wherever plain holds a secret, also where two overlap.
func (s *Set) cover(masked, plain []byte) {
	for _, secret := range s.spellings {
		for at := 0; ; at++ {
			found := bytes.Index(plain[at:], secret)
			if found < 0 {
				break
			}
			at += found
			for i := range secret {
				masked[at+i] = '*'
			}
		}
	}
}

// unsettled returns the length of the longest end of plain that could begin a secret.
func (s *Set) unsettled(plain []byte) int {
	longest := 0
	for _, secret := range s.spellings {
		for n := min(len(secret)-1, len(plain)); n > longest; n-- {
			if bytes.HasPrefix(secret, plain[len(plain)-n:]) {
				longest = n
			}
		}
	}
	return longest
}

// Reader returns r without the secrets. It holds back only bytes that could
// begin one, so a slow stream flows.
func (s *Set) Reader(r io.Reader) io.Reader { return &reader{set: s, source: r} }

type reader struct {
	set    *Set
	source io.Reader
	// plain and masked are the same unread bytes, of which the first ready may be read.
	plain, masked []byte
	ready         int
	err           error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.plain, r.masked = append(r.plain, p[:n]...), append(r.masked, p[:n]...)
		r.set.cover(r.masked, r.plain)
		if r.ready = len(r.plain); !errors.Is(r.err, io.EOF) {
			r.ready -= r.set.unsettled(r.plain)
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n := copy(p, r.masked[:r.ready])
	r.plain, r.masked, r.ready = slices.Delete(r.plain, 0, n), slices.Delete(r.masked, 0, n), r.ready-n
	return n, nil
}
