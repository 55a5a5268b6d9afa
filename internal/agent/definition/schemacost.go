package definition

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The validator can be neither stopped nor limited, and it follows each reference anew. So its work is counted first.
const (
	// maxApplied bounds the schemas that apply to one value.
	maxApplied = 10_000
	// maxWork bounds the work on one output. Each schema costs stepWork for
	// each value, and the value's size, which an error would quote.
	maxWork  = 128 << 20
	stepWork = 128
)

// A schemaGraph holds, for each subschema, those that apply to the same value.
type schemaGraph map[*jsonschema.Schema][]*jsonschema.Schema

// subschemas returns the schemas directly inside s, by their JSON pointer from it.
func subschemas(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	inner := map[string]*jsonschema.Schema{
		"/items": s.Items, "/additionalItems": s.AdditionalItems, "/unevaluatedItems": s.UnevaluatedItems, "/contains": s.Contains,
		"/not": s.Not, "/if": s.If, "/then": s.Then, "/else": s.Else, "/contentSchema": s.ContentSchema,
		"/additionalProperties": s.AdditionalProperties, "/unevaluatedProperties": s.UnevaluatedProperties, "/propertyNames": s.PropertyNames,
	}
	for keyword, list := range map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf, "prefixItems": s.PrefixItems, "items": s.ItemsArray} {
		for i, item := range list {
			inner[fmt.Sprintf("/%s/%d", keyword, i)] = item
		}
	}
	for keyword, named := range map[string]map[string]*jsonschema.Schema{
		"properties": s.Properties, "patternProperties": s.PatternProperties, "$defs": s.Defs, "definitions": s.Definitions,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, item := range named {
			inner["/"+keyword+"/"+strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")] = item
		}
	}
	maps.DeleteFunc(inner, func(_ string, item *jsonschema.Schema) bool { return item == nil })
	return inner
}

// A schemaIndex finds what references name.
type schemaIndex struct {
	// byURL holds resources and anchors, dynamic those anchors by name alone, and bases each subschema's resource.
	byURL   map[string]*jsonschema.Schema
	dynamic map[string][]*jsonschema.Schema
	bases   map[*jsonschema.Schema]*url.URL
	inner   map[*jsonschema.Schema]map[string]*jsonschema.Schema
}

func (x schemaIndex) add(s *jsonschema.Schema, base *url.URL) {
	anchors := []string{s.Anchor, s.DynamicAnchor}
	if id, err := base.Parse(s.ID); err == nil && s.ID != "" {
		anchors = append(anchors, id.Fragment) // Draft 7 writes an anchor so.
		id.Fragment, base = "", id
	}
	for _, anchor := range append(anchors, "") {
		if name := base.String() + "#" + anchor; x.byURL[name] == nil {
			x.byURL[name] = s
		}
	}
	x.dynamic[s.DynamicAnchor] = append(x.dynamic[s.DynamicAnchor], s)
	x.bases[s], x.inner[s] = base, subschemas(s)
	for _, inner := range x.inner[s] {
		x.add(inner, base)
	}
}

// find returns nil for a reference that leads to no schema.
func (x schemaIndex) find(from *jsonschema.Schema, ref string) *jsonschema.Schema {
	to, err := x.bases[from].Parse(ref)
	if err != nil {
		return nil
	}
	fragment := to.Fragment
	if strings.HasSuffix(ref, "#") {
		fragment = ""
	}
	to.Fragment = ""
	if !strings.HasPrefix(fragment, "/") {
		return x.byURL[to.String()+"#"+fragment]
	}
	s, step := x.byURL[to.String()+"#"], ""
	for token := range strings.SplitSeq(fragment[1:], "/") {
		step += "/" + token
		if next := x.inner[s][step]; next != nil {
			s, step = next, ""
		}
	}
	if step != "" {
		return nil
	}
	return s
}

// graphOf refuses a schema that is too costly for any value.
func graphOf(root *jsonschema.Schema) (schemaGraph, error) {
	x := schemaIndex{map[string]*jsonschema.Schema{}, map[string][]*jsonschema.Schema{}, map[*jsonschema.Schema]*url.URL{}, map[*jsonschema.Schema]map[string]*jsonschema.Schema{}}
	x.add(root, new(url.URL))
	g := schemaGraph{}
	for s := range x.bases {
		same := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else})
		same = slices.AppendSeq(slices.AppendSeq(same, maps.Values(s.DependentSchemas)), maps.Values(s.DependencySchemas))
		for _, ref := range []string{s.Ref, s.DynamicRef} {
			if target := x.find(s, ref); ref != "" && target == nil {
				return nil, fmt.Errorf("the reference %.100q leads to no schema; point it at one under $defs", ref)
			} else if ref != "" {
				same = append(same, target)
			}
		}
		if _, anchor, _ := strings.Cut(s.DynamicRef, "#"); anchor != "" {
			same = append(same, slices.DeleteFunc(slices.Clone(x.dynamic[anchor]), func(t *jsonschema.Schema) bool { return slices.Contains(same, t) })...)
		}
		g[s] = slices.DeleteFunc(same, func(t *jsonschema.Schema) bool { return t == nil })
	}
	counts := map[*jsonschema.Schema]int{}
	for s := range g {
		if g.applied(s, counts) > maxApplied {
			return nil, fmt.Errorf("is too complex: its references loop, or apply over %d schemas to one value; simplify it", maxApplied)
		}
	}
	return g, nil
}

// applied counts the schemas that s applies to its value, up to just over the limit.
func (g schemaGraph) applied(s *jsonschema.Schema, counts map[*jsonschema.Schema]int) int {
	if n, ok := counts[s]; ok {
		return n
	}
	counts[s] = maxApplied + 1 // That is what a loop finds.
	n := 1
	for _, next := range g[s] {
		n = min(n+g.applied(next, counts), maxApplied+1)
	}
	counts[s] = n
	return n
}

// A sizedValue is the shape of a JSON value. A member of a list has no name.
type sizedValue struct {
	name    string
	size    int
	isList  bool
	members []sizedValue
}

func sizeValue(name string, value any) sizedValue {
	v := sizedValue{name: name, size: len(name) + 8}
	switch value := value.(type) {
	case string:
		v.size += len(value)
	case []any:
		v.isList = true
		for _, item := range value {
			v.members = append(v.members, sizeValue("", item))
		}
	case map[string]any:
		for key, item := range value {
			v.members = append(v.members, sizeValue(key, item))
		}
	}
	for _, member := range v.members {
		v.size += member.size
	}
	return v
}

var errTooMuchWork = errors.New("the output is too costly to check against the schema: give a smaller or flatter one, or simplify the schema")

// spend returns what is left of work after checking v against s, at worst. It stops below zero.
func (g schemaGraph) spend(s *jsonschema.Schema, v sizedValue, work int) int {
	if s == nil || work < 0 {
		return work
	}
	work -= stepWork + v.size
	for _, same := range g[s] {
		work = g.spend(same, v, work)
	}
	for i, member := range v.members {
		var inner []*jsonschema.Schema
		if v.isList {
			inner = []*jsonschema.Schema{s.Items, s.AdditionalItems, s.UnevaluatedItems, s.Contains, itemAt(s.PrefixItems, i), itemAt(s.ItemsArray, i)}
		} else {
			work = g.spend(s.PropertyNames, sizedValue{size: len(member.name)}, work)
			inner = slices.AppendSeq([]*jsonschema.Schema{s.Properties[member.name]}, maps.Values(s.PatternProperties))
			if inner[0] == nil {
				inner = append(inner, s.AdditionalProperties, s.UnevaluatedProperties)
			}
		}
		for _, next := range inner {
			work = g.spend(next, member, work)
		}
		if work < 0 {
			break
		}
	}
	return work
}

func itemAt(list []*jsonschema.Schema, i int) *jsonschema.Schema {
	if i < len(list) {
		return list[i]
	}
	return nil
}
