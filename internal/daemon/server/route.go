package server

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// operation describes a route by its pattern, such as "GET /v1/tasks".
func operation(pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	// takeBody has applied the limits by the time that huma reads.
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: api.MaxBody, BodyReadTimeout: -1}
}

// A handler answers a caller's request.
type handler[In, Out any] func(context.Context, dispatch.Caller, *In) (Out, error)

// route adds a route whose answer is a huma output: headers and a body.
func route[In, Out any](s *server, op huma.Operation, handle handler[In, Out]) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		fillLists(reflect.ValueOf(&out))
		return &out, nil
	})
}

type found[Body any] struct{ Body Body }

// answer adds a route that answers 200 with JSON.
func answer[In, Body any](s *server, op huma.Operation, handle handler[In, Body]) {
	route(s, op, func(ctx context.Context, c dispatch.Caller, in *In) (found[Body], error) {
		body, err := handle(ctx, c, in)
		return found[Body]{body}, err
	})
}

type created[Body any] struct {
	Location string `header:"Location"`
	Body     Body
}

// create adds a route that answers 201.
func create[In, Body any](s *server, op huma.Operation, handle handler[In, created[Body]]) {
	op.DefaultStatus = http.StatusCreated
	route(s, op, handle)
}

// content documents a body that huma cannot derive from a type.
func content(mediaType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}

// respondWith documents the 200 answer of op.
func respondWith(op huma.Operation, description, mediaType string, schema *huma.Schema) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {Description: description, Content: content(mediaType, schema)}}
	return op
}

// A file is an answer that is sent as it is.
type file struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

type (
	// nothing is an empty input, answer or body.
	nothing struct{}
	byID    struct {
		ID string `path:"id"`
	}
	withBody[Body any]     struct{ Body Body }
	byIDWithBody[Body any] struct {
		ID   string `path:"id"`
		Body Body
	}
)

// orEmpty returns a body that may be left out.
func orEmpty[Body any](given *Body) Body { return *cmp.Or(given, new(Body)) }

// fillLists makes nil slices empty, so that JSON has [] and never null for a list.
func fillLists(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		fillLists(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			omitted := value.IsZero() && strings.Contains(field.Tag.Get("json"), ",omit")
			if field.IsExported() && !omitted {
				fillLists(value)
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return // Bytes and raw JSON are no lists.
		}
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		for i := range v.Len() {
			fillLists(v.Index(i))
		}
	}
}
