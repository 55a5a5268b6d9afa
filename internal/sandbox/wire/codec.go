package wire

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// The format is CBOR, as JSON would change paths and arguments that are not
// UTF-8. A run's list of changes is stored in it.
var decoding, _ = cbor.DecOptions{ // The options are valid.
	UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
}.DecMode()

// Marshal encodes the exported fields of value.
func Marshal(value any) ([]byte, error) { return cbor.Marshal(value) }

// Unmarshal decodes data into what pointer points to.
func Unmarshal(data []byte, pointer any) error { return decoding.Unmarshal(data, pointer) }
