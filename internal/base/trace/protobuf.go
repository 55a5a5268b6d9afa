package trace

import (
	"encoding/binary"
	"math"
	"time"
)

// Values that OTLP's two encodings share.
const (
	scopeName    = "remit"
	kindInternal = 1
	statusError  = 2
)

func unixNano(t time.Time) uint64 {
	if t.Unix() < 0 {
		return 0
	}
	return uint64(t.UnixNano())
}

// A message is encoded protobuf. The field numbers below are those of
// opentelemetry/proto/trace/v1/trace.proto and common/v1/common.proto.
type message []byte

func (m message) varint(field, value uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, field<<3), value)
}

func (m message) fixed64(field, value uint64) message {
	return binary.LittleEndian.AppendUint64(binary.AppendUvarint(m, field<<3|1), value)
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(binary.AppendUvarint(m, field<<3|2), uint64(len(value))), value...)
}

func (m message) text(field uint64, value string) message { return m.bytes(field, []byte(value)) }

func (m message) attrs(field uint64, attrs []Attr) message {
	for _, attr := range attrs {
		var value message
		switch v := attr.value.(type) {
		case string:
			value = value.text(1, v)
		case int64:
			value = value.varint(3, uint64(v))
		case float64:
			value = value.fixed64(4, math.Float64bits(v))
		}
		m = m.bytes(field, message{}.text(1, attr.key).bytes(2, value))
	}
	return m
}

// encodeProtobuf returns an ExportTraceServiceRequest.
func encodeProtobuf(resource []Attr, spans []*spanData) []byte {
	scopeSpans := message{}.bytes(1, message{}.text(1, scopeName))
	for _, s := range spans {
		span := message{}.bytes(1, s.traceID[:]).bytes(2, s.spanID[:]).text(3, s.state)
		if s.parent.valid() {
			span = span.bytes(4, s.parent.spanID[:])
		}
		span = span.text(5, s.name).varint(6, kindInternal).fixed64(7, unixNano(s.start)).fixed64(8, unixNano(s.end)).attrs(9, s.attrs)
		if s.failed {
			span = span.bytes(15, message{}.text(2, s.message).varint(3, statusError))
		}
		scopeSpans = scopeSpans.bytes(2, span)
	}
	resourceSpans := message{}.bytes(1, message{}.attrs(1, resource)).bytes(2, scopeSpans)
	return message{}.bytes(1, resourceSpans)
}
