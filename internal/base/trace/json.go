package trace

import (
	"encoding/hex"
	"encoding/json"
	"math"
)

// OTLP's JSON is protobuf's, but for IDs in hex and enums as numbers.
type (
	jsonRequest struct {
		ResourceSpans []jsonResourceSpans `json:"resourceSpans"`
	}
	jsonResourceSpans struct {
		Resource struct {
			Attributes []jsonAttr `json:"attributes"`
		} `json:"resource"`
		ScopeSpans []jsonScopeSpans `json:"scopeSpans"`
	}
	jsonScopeSpans struct {
		Scope struct {
			Name string `json:"name"`
		} `json:"scope"`
		Spans []jsonSpan `json:"spans"`
	}
	jsonSpan struct {
		TraceID    string     `json:"traceId"`
		SpanID     string     `json:"spanId"`
		TraceState string     `json:"traceState,omitempty"`
		ParentID   string     `json:"parentSpanId,omitempty"`
		Name       string     `json:"name"`
		Kind       int        `json:"kind"`
		Start      uint64     `json:"startTimeUnixNano,string"`
		End        uint64     `json:"endTimeUnixNano,string"`
		Attributes []jsonAttr `json:"attributes,omitempty"`
		Status     jsonStatus `json:"status,omitzero"`
	}
	jsonStatus struct {
		Message string `json:"message"`
		Code    int    `json:"code"`
	}
	jsonAttr struct {
		Key   string `json:"key"`
		Value struct {
			String *string     `json:"stringValue,omitempty"`
			Int    *int64      `json:"intValue,omitempty,string"`
			Double *jsonDouble `json:"doubleValue,omitempty"`
		} `json:"value"`
	}
	jsonDouble float64
)

// MarshalJSON spells the values for which JSON has no number.
func (d jsonDouble) MarshalJSON() ([]byte, error) {
	switch f := float64(d); {
	case math.IsNaN(f):
		return []byte(`"NaN"`), nil
	case math.IsInf(f, 1):
		return []byte(`"Infinity"`), nil
	case math.IsInf(f, -1):
		return []byte(`"-Infinity"`), nil
	default:
		return json.Marshal(f)
	}
}

func jsonAttrs(attrs []Attr) []jsonAttr {
	list := make([]jsonAttr, len(attrs))
	for i, attr := range attrs {
		list[i].Key = attr.key
		switch v := attr.value.(type) {
		case string:
			list[i].Value.String = &v
		case int64:
			list[i].Value.Int = &v
		case float64:
			list[i].Value.Double = (*jsonDouble)(&v)
		}
	}
	return list
}

func encodeJSON(resource []Attr, spans []*spanData) ([]byte, error) {
	var scope jsonScopeSpans
	scope.Scope.Name = scopeName
	for _, s := range spans {
		span := jsonSpan{
			TraceID: hex.EncodeToString(s.traceID[:]), SpanID: hex.EncodeToString(s.spanID[:]), TraceState: s.state,
			Name: s.name, Kind: kindInternal, Start: unixNano(s.start), End: unixNano(s.end), Attributes: jsonAttrs(s.attrs),
		}
		if s.parent.valid() {
			span.ParentID = hex.EncodeToString(s.parent.spanID[:])
		}
		if s.failed {
			span.Status = jsonStatus{s.message, statusError}
		}
		scope.Spans = append(scope.Spans, span)
	}
	all := jsonResourceSpans{ScopeSpans: []jsonScopeSpans{scope}}
	all.Resource.Attributes = jsonAttrs(resource)
	return json.Marshal(jsonRequest{[]jsonResourceSpans{all}})
}
