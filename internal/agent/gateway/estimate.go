package gateway

import (
	"bytes"
	"encoding/base64"
)

const (
	// imageTokens is the estimate for an image, and pageTokens for a page of a PDF, which is
	// sent as its text and an image. Their size in bytes says little.
	imageTokens = 5000
	pageTokens  = 5000
	// A PDF whose pages cannot be counted is taken to have one for each pageBytes, up to maxUncounted.
	pageBytes    = 100 << 10
	maxUncounted = 20
)

// pdfPages estimates the pages of a PDF in base64. Their objects may lie in compressed streams.
func pdfPages(encoded string) int {
	data, _ := base64.StdEncoding.DecodeString(encoded) // The API refuses a damaged one, for free.
	pages := 0
	for _, key := range []string{"/Type/Page", "/Type /Page"} {
		pages += bytes.Count(data, []byte(key)) - bytes.Count(data, []byte(key+"s"))
	}
	if pages == 0 {
		return min(1+len(data)/pageBytes, maxUncounted)
	}
	return pages
}

// A countedRequest is one whose prompt the API has counted.
type countedRequest struct {
	body                []byte
	model               string
	mediaBytes          int
	mediaTokens, tokens int
}

// learnFrom lowers the estimate of a request that repeats e, which may be nil:
// the repeated part is taken for no more than the API counted in all of e.
func (r *request) learnFrom(e *countedRequest) {
	if e == nil || e.model != r.model {
		return
	}
	newText := newBytes(e.body, r.body) - max(r.mediaBytes-e.mediaBytes, 0)
	r.prompt = min(r.prompt, e.tokens+max(newText, 0)/bytesPerToken+max(r.mediaTokens-e.mediaTokens, 0))
}

// newBytes returns the length of body without the start and end that it shares with old.
func newBytes(old, body []byte) int {
	for len(old) > 0 && len(body) > 0 && old[0] == body[0] {
		old, body = old[1:], body[1:]
	}
	for len(old) > 0 && len(body) > 0 && old[len(old)-1] == body[len(body)-1] {
		old, body = old[:len(old)-1], body[:len(body)-1]
	}
	return len(body)
}

// estimate returns the expected input, counted at the highest rate that the
// request asks for: nothing says that the cache will hit.
func (r *request) estimate() tokens {
	t := tokens{searches: r.searches}
	switch {
	case r.cachedHour:
		t.writeHour = r.prompt
	case r.cached:
		t.write = r.prompt
	default:
		t.input = r.prompt
	}
	return t
}
