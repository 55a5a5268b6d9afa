package mcpserver

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
)

// fill sets every field down to a depth, so that none is left out of the JSON.
func fill(v reflect.Value, depth int) {
	switch {
	case depth == 0 && v.Kind() == reflect.Slice, !v.CanSet():
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`["any"]`))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, depth)
		}
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat(), v.Kind() == reflect.String:
		v.Set(reflect.ValueOf('a').Convert(v.Type()))
	}
}

// A client may refuse a result that does not fit, so a rare field counts as much as a common one.
func TestResultsFitTheirSchemas(t *testing.T) {
	schemas, err := outputSchemas()
	if err != nil {
		t.Fatal(err)
	}
	for depth := range 4 {
		var all struct {
			Run    runResult
			Check  record.Decision
			Report agent.Report
		}
		wantFit := func(schema *jsonschema.Schema) func([]byte, error) {
			return func(data []byte, err error) {
				var value any
				resolved, resolveErr := schema.Resolve(nil)
				if err != nil || resolveErr != nil || json.Unmarshal(data, &value) != nil {
					t.Fatal(err, resolveErr)
				}
				if err := resolved.Validate(value); err != nil {
					t.Errorf("%s: %v", data, err)
				}
			}
		}
		fill(reflect.ValueOf(&all).Elem(), depth)
		wantFit(schemas.run)(json.Marshal(all.Run))
		wantFit(schemas.check)(json.Marshal(all.Check))
		wantFit(schemas.agent)(all.Report.Marshal())
	}
}
