package gateway

// A countedRequest is one whose prompt the API has counted.
type countedRequest struct {
	body           []byte
	model          string
	images, tokens int
}

// learnFrom lowers the estimate of a request that repeats e, which may be nil:
// the repeated part is taken for no more than the API counted in all of e.
func (r *request) learnFrom(e *countedRequest) {
	if e != nil && e.model == r.model {
		r.prompt = min(r.prompt, e.tokens+newBytes(e.body, r.body)/bytesPerToken+max(r.images-e.images, 0)*imageTokens)
	}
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
