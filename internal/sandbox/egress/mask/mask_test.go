package mask

import (
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// However a stream is cut, the stars are exactly where a plain search finds a spelling.
func FuzzReader(f *testing.F) {
	f.Add("abab/ab+ab", "xababab/ab+abab/ab+abab", []byte{0}, uint8(0))
	f.Add("open-sesame", "b3Blbi1zZXNhbWU= open-sesamopen-sesame open", []byte{4, 0, 9}, uint8(200))
	f.Add("aaaaaaaa", "aaaaaaabaaaaaaaaaa", []byte{2}, uint8(4))
	f.Fuzz(func(t *testing.T, secret, text string, cuts []byte, room uint8) {
		if len(secret) < MinSecret {
			secret += "-padding"
		}
		var set Set
		set.Add(secret)
		// The end repeats the secret, so that every input has one to lose.
		text += secret + secret[:MinSecret-1]
		want := []byte(text)
		for at := range len(text) {
			for _, spelling := range set.spellings {
				if strings.HasPrefix(text[at:], string(spelling)) {
					copy(want[at:], strings.Repeat("*", len(spelling)))
				}
			}
		}
		var pieces []io.Reader
		for i, rest := 0, text; rest != ""; i++ {
			n := len(rest)
			if len(cuts) > 0 {
				n = min(n, 1+int(cuts[i%len(cuts)]))
			}
			pieces, rest = append(pieces, strings.NewReader(rest[:n])), rest[n:]
		}
		var got strings.Builder
		_, err := io.CopyBuffer(&got, set.Reader(io.MultiReader(pieces...)), make([]byte, 1+int(room)))
		if err != nil || got.String() != string(want) || set.Text(text) != string(want) {
			t.Fatalf("%q became %q in pieces and %q whole, %v; want %q", text, &got, set.Text(text), err, want)
		}
	})
}

func TestSpellings(t *testing.T) {
	const secret = `open/"sesame"&1`
	var set Set
	set.Add(secret)
	texts := []string{"open%2F%22sesame%22%261", `open/\"sesame\"&1`, `open\/\"sesame\"&1`, `open/\"sesame\"\u00261`}
	for _, before := range []string{"", "u:", "Bearer "} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(before+secret+"\n")))
	}
	for _, text := range texts {
		if got := set.Text(text); strings.Count(got, "*") < len(secret) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCutStreamKeepsTheStartOfASecret(t *testing.T) {
	var set Set
	set.Add("open-sesame")
	got, err := io.ReadAll(set.Reader(io.MultiReader(strings.NewReader("it is open-ses"), iotest.ErrReader(io.ErrUnexpectedEOF))))
	if string(got) != "it is " || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}
