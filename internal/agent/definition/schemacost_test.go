package definition

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestCostlySchemasAreRefused(t *testing.T) {
	doubling := func(first, next string) string {
		defs := first
		for i := range 16 {
			defs += "," + fmt.Sprintf(next, i+1, i)
		}
		return `{"$id": "https://example.test/s", "$ref": "#/$defs/d16", "$defs": {` + defs + "}}"
	}
	for _, schema := range []string{
		doubling(`"d0": {}`, `"d%d": {"anyOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/%%24defs/d%[2]d"}]}`),
		doubling(`"d0": {"$anchor": "a0"}`, `"d%d": {"$anchor": "a%[1]d", "if": {"$ref": "#a%d"}, "not": {"$ref": "#a%[2]d"}}`),
		doubling(`"d0": {"$id": "d0"}`, `"d%d": {"$id": "d%[1]d", "$ref": "d%d", "$dynamicRef": "d%[2]d#"}`),
		`{"$ref": "#"}`,
		`{"properties": {"a": {"allOf": [{"$ref": "#/properties/a"}]}}}`,
	} {
		if _, _, err := compileSchema([]byte(schema)); err == nil || !strings.Contains(err.Error(), "too complex") {
			t.Errorf("%.200s: %v", schema, err)
		}
	}
}

func TestTheWorkOnAnOutputIsBounded(t *testing.T) {
	nested := []byte(strings.Repeat("[", 22) + strings.Repeat("]", 22))
	doubling := Agent{OutputSchema: []byte(`{"anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`)}
	if err := doubling.CheckOutput(nested); !errors.Is(err, errTooMuchWork) {
		t.Errorf("with twice the work at each level: %v", err)
	}
	tree := Agent{OutputSchema: []byte(`{"$ref": "#/$defs/a~1b", "$defs": {"a/b": {"type": "array", "items": {"$ref": "#/$defs/a~1b"}}}}`)}
	if err := tree.CheckOutput(nested); err != nil {
		t.Errorf("with an ordinary tree: %v", err)
	}
}
