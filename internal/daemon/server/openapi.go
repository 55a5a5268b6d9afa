package server

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/remit/remit/internal/daemon/dispatch"
)

// humaSettings guards the settings that huma keeps for the whole process.
var humaSettings sync.Once

func newAPI(mux *http.ServeMux, version string) huma.API {
	humaSettings.Do(func() {
		huma.NewError = invalidRequest
		huma.DefaultArrayNullable = false
		// Otherwise "State" would pass for "state" and skip its checks.
		huma.ValidateStrictCasing = true
	})
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "remitd", Version: version, Description: "Tasks for sandboxed agents, with schedules, approvals and a review gate."},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"bearer": {}}},
		},
		Formats:                      huma.DefaultFormats,
		DefaultFormat:                jsonType,
		RejectUnknownQueryParameters: true,
	})
}

// schemaName tells api.Event from agent.Event: the second is AgentEvent.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	pkg := path.Base(t.PkgPath())
	if t.PkgPath() == "" || pkg == "api" || pkg == "server" || strings.EqualFold(pkg, name) {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

func schemaOf[T any](s *server) *huma.Schema {
	return s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// addOpenAPI must come after the other routes.
func (s *server) addOpenAPI() {
	doc := s.api.OpenAPI()
	encoded := sync.OnceValues(func() ([]byte, error) { return json.Marshal(doc) })
	route(s, respondWith(operation("GET /openapi.json", "getOpenAPI", "Get this document"), "OpenAPI 3.1", jsonType, &huma.Schema{Type: "object"}),
		func(context.Context, dispatch.Caller, *nothing) (file, error) {
			body, err := encoded()
			return file{jsonType, body}, err
		})

	// OpenAPI has no parameter for the rest of a path.
	for pattern, item := range doc.Paths {
		if start, ok := strings.CutSuffix(pattern, "...}"); ok {
			delete(doc.Paths, pattern)
			doc.Paths[start+"}"] = item
		}
	}
}
