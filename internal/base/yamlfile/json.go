package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf16"
)

// respellJSON rewrites the two escapes that JSON has and the YAML parser
// lacks: \/ and surrogate pairs. Lines keep their numbers.
func respellJSON(data []byte) []byte {
	if bytes.IndexByte(data, '\\') < 0 || !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		before, escape, found := bytes.Cut(data, []byte{'\\'})
		out = append(out, before...)
		if !found {
			return out
		}
		if r, ok := surrogatePair(escape); ok {
			out, data = fmt.Appendf(out, `\U%08x`, r), escape[pairLength:]
		} else if escape[0] == '/' {
			data = escape
		} else {
			out, data = append(out, '\\', escape[0]), escape[1:]
		}
	}
}

const pairLength = len(`ud83d\ude00`)

func surrogatePair(escape []byte) (rune, bool) {
	if len(escape) < pairLength || escape[0] != 'u' || string(escape[5:7]) != `\u` {
		return 0, false
	}
	high, errHigh := strconv.ParseUint(string(escape[1:5]), 16, 16)
	low, errLow := strconv.ParseUint(string(escape[7:11]), 16, 16)
	r := utf16.DecodeRune(rune(high), rune(low))
	return r, errHigh == nil && errLow == nil && r != unicode.ReplacementChar
}
