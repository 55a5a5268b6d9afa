package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/remit/remit/internal/base/yamlfile"
)

// CheckOutput says why output does not fit the agent's schema. Without a
// schema, any output fits.
func (a Agent) CheckOutput(output json.RawMessage) error {
	if a.OutputSchema == nil {
		return nil
	}
	schema, graph, err := compileSchema(a.OutputSchema)
	switch {
	case err != nil:
		return fmt.Errorf("output_schema: %w", err)
	case len(output) == 0:
		return errors.New("the agent gave no output, but its schema asks for one")
	case len(output) > maxOutputSize:
		return fmt.Errorf("the output is larger than the limit of %d MiB; put large results in files", maxOutputSize>>20)
	}
	var value any
	if err := json.Unmarshal(output, &value); err != nil {
		return fmt.Errorf("the output is not JSON: %w", err)
	}
	if graph.spend(schema.Schema(), sizeValue("", value), maxWork) < 0 {
		return errTooMuchWork
	}
	if err := schema.Validate(value); err != nil {
		return fmt.Errorf("the output does not fit the schema: %s", oneLine(err))
	}
	return nil
}

func compileSchema(text json.RawMessage) (*jsonschema.Resolved, schemaGraph, error) {
	if len(text) > maxTextSize {
		return nil, nil, fmt.Errorf("is larger than the limit of %d KiB; shorten it", maxTextSize>>10)
	}
	invalid := func(err error) error { return fmt.Errorf("is not a valid JSON Schema: %s", oneLine(err)) }
	var schema jsonschema.Schema
	err := json.Unmarshal(text, &schema)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		err = fmt.Errorf("%s cannot be a JSON %s; correct it", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	}
	if err != nil {
		return nil, nil, invalid(err)
	}
	// The library would notice another draft only once the agent has finished.
	const draft7, draft2020 = "://json-schema.org/draft-07/schema", "://json-schema.org/draft/2020-12/schema"
	switch strings.TrimSuffix(schema.Schema, "#") {
	case "":
	case "http" + draft7, "https" + draft7:
		schema.Schema = "http" + draft7 + "#"
	case "http" + draft2020, "https" + draft2020:
		schema.Schema = "https" + draft2020
	default:
		return nil, nil, fmt.Errorf("$schema %s is not supported; use draft 2020-12 or draft-07", yamlfile.Quote(schema.Schema))
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{Loader: func(*url.URL) (*jsonschema.Schema, error) {
		return nil, errors.New("a $ref may not leave the schema; copy its target under $defs")
	}})
	if err == nil {
		err = checkTypes(&schema)
	}
	if err != nil {
		return nil, nil, invalid(err)
	}
	graph, err := graphOf(&schema)
	return resolved, graph, err
}

// checkTypes refuses a misspelt type, which the library accepts and no output can fit.
func checkTypes(s *jsonschema.Schema) error {
	known := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	names := s.Types
	if s.Type != "" {
		names = []string{s.Type}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown type %s; %s", yamlfile.Quote(name), yamlfile.Suggest(name, known))
		}
	}
	for _, schema := range subschemas(s) {
		if err := checkTypes(schema); err != nil {
			return err
		}
	}
	return nil
}

// oneLine shortens the library's messages, which quote the schema and the output at any length.
func oneLine(err error) string {
	const most = 600
	text := strings.Join(strings.FieldsFunc(err.Error(), isSpaceOrControl), " ")
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most/2]+" ... "+text[len(text)-most/2:], "")
	}
	return text
}

// schema reads a schema that is written in place, as JSON text, or in a file.
func (r reader) schema(n yamlfile.Node) (json.RawMessage, error) {
	if n.IsMapping() {
		return n.JSON()
	}
	text, err := n.Text()
	if err != nil {
		return nil, n.Errorf("write a JSON Schema, or the path of one")
	}
	var root yamlfile.Node
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		root, err = yamlfile.Parse([]byte(text), "inline schema")
	} else if path, pathErr := r.path(n); pathErr != nil {
		return nil, pathErr
	} else {
		root, err = yamlfile.Read(path, path)
	}
	switch {
	case err != nil:
		return nil, n.Errorf("%w", err)
	case !root.IsMapping():
		return nil, n.Errorf(`%s holds no schema; write one such as {"type": "object"}`, yamlfile.Quote(text))
	}
	return root.JSON()
}
