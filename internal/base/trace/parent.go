package trace

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// maxState is the longest TRACESTATE that is passed on: 32 members at their largest.
const maxState = 32 * (256 + 1 + 256 + 1)

type contextKey struct{}

// A spanContext is what W3C Trace Context carries between processes.
type spanContext struct {
	traceID [16]byte
	spanID  [8]byte
	sampled bool
	state   string
}

func (c spanContext) valid() bool { return c.traceID != [16]byte{} && c.spanID != [8]byte{} }

// Parent returns the TRACEPARENT for a process started under the span in ctx,
// or "" if there is no trace. Without export it names the incoming parent.
func Parent(ctx context.Context) string {
	c, _ := ctx.Value(contextKey{}).(spanContext)
	if !c.valid() {
		return ""
	}
	return fmt.Sprintf("00-%x-%x-%02x", c.traceID, c.spanID, c.flags())
}

func (c spanContext) flags() uint32 {
	if c.sampled {
		return 1
	}
	return 0
}

// parseParent reports false for a parent that is set and malformed.
func parseParent(parent, state string) (c spanContext, ok bool) {
	if parent = strings.TrimSpace(parent); parent == "" {
		return c, true
	}
	var version, flags [1]byte
	fields := strings.SplitN(parent, "-", 5)
	for i, into := range [][]byte{version[:], c.traceID[:], c.spanID[:], flags[:]} {
		if i >= len(fields) || len(fields[i]) != 2*len(into) || fields[i] != strings.ToLower(fields[i]) {
			return spanContext{}, false
		}
		if _, err := hex.Decode(into, []byte(fields[i])); err != nil {
			return spanContext{}, false
		}
	}
	// Only a later version may add fields.
	if !c.valid() || version[0] == 0xff || version[0] == 0 && len(fields) > 4 {
		return spanContext{}, false
	}
	c.sampled = flags[0]&1 != 0
	if len(state) <= maxState && !strings.ContainsFunc(state, func(r rune) bool { return r < ' ' && r != '\t' || r > '~' }) {
		c.state = strings.TrimSpace(state)
	}
	return c, true
}

// A sampler picks the share of traces that are recorded.
type sampler struct {
	followsParent bool
	ratio         float64
}

func (s sampler) samples(parent spanContext, traceID [16]byte) bool {
	if s.followsParent && parent.valid() {
		return parent.sampled
	}
	return binary.BigEndian.Uint64(traceID[8:])>>1 < uint64(s.ratio*(1<<63))
}
