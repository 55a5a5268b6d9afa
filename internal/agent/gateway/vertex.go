package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/state"
)

const (
	vertexProject = "REMIT_VERTEX_PROJECT"
	vertexRegion  = "REMIT_VERTEX_REGION"
	vertexBaseURL = "REMIT_VERTEX_BASE_URL"
	vertexVersion = "vertex-2023-10-16"

	lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
	// maxError bounds an error's body.
	maxError = 1 << 20
)

// vertex is Claude on Google's Vertex AI.
type vertex struct {
	// models is the address beneath which each model has its own.
	models       *url.URL
	region       string
	quotaProject string
	tokens       *googleTokens
}

func newVertex(name string, getenv func(string) string, transport http.RoundTripper) (upstream, error) {
	file, err := readGoogleFile(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", state.VertexCredentialsVariable, err)
	}
	project := cmp.Or(getenv(vertexProject), file.Project, file.QuotaProject)
	if !isName(project, "-.:") {
		return nil, errors.New("there is no usable project for Vertex AI: set " + vertexProject + " to a project's ID")
	}
	region := cmp.Or(getenv(vertexRegion), "global")
	if !isName(region, "-") {
		return nil, errors.New(vertexRegion + " is not a region: use global, us, eu or one such as us-east5")
	}
	base, ok := parseConfidentialBase(cmp.Or(getenv(vertexBaseURL), "https://"+vertexHost(region)))
	if !ok {
		return nil, unusableBase(vertexBaseURL)
	}
	return &vertex{
		models:       base.JoinPath("/v1/projects", project, "locations", region, "publishers/anthropic/models"),
		region:       region,
		quotaProject: file.QuotaProject,
		tokens:       &googleTokens{file: file, transport: transport, lock: make(chan struct{}, 1)},
	}, nil
}

func vertexHost(region string) string {
	switch region {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + region + ".rep.googleapis.com"
	}
	return region + "-aiplatform.googleapis.com"
}

// isName reports whether s can stand in an address as one part of it.
func isName(s, punctuation string) bool {
	return s != "" && len(s) <= 256 && strings.Contains(lowerAndDigits, s[:1]) && strings.Trim(s, lowerAndDigits+punctuation) == ""
}

func (v *vertex) variable() string { return apiKey }

// agentEnv puts Claude Code in its own Vertex mode, which knows the betas and fields that each model takes there.
func (v *vertex) agentEnv(baseURL string, dummy credential) []string {
	return []string{
		"CLAUDE_CODE_USE_VERTEX=1", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", "ANTHROPIC_VERTEX_BASE_URL=" + baseURL + "/v1",
		"ANTHROPIC_VERTEX_PROJECT_ID=remit", "CLOUD_ML_REGION=" + v.region, dummy.asCustomHeader(),
	}
}

// fromVertexPath rewrites an address of that mode to the Messages API's, and returns the model that it named.
func fromVertexPath(u *url.URL) (model string) {
	if ok, _ := path.Match("/v1/projects/remit/locations/*/publishers/anthropic/models/*:*awPredict", u.Path); !ok {
		return ""
	}
	model, _, _ = strings.Cut(path.Base(u.Path), ":")
	if model == "count-tokens" {
		u.Path = countPath
		return ""
	}
	u.Path = messagesPath
	return model
}

// withModel adds a model, if there is one, to a request's body. Parsing refuses one that then has two.
func withModel(body []byte, model string) []byte {
	rest, ok := bytes.CutPrefix(body, []byte("{"))
	if model == "" || !ok {
		return body
	}
	return fmt.Appendf(nil, `{"model":%s,%s`, encode(model), rest)
}

// send tries again, once each, after a token is rejected and after betas are. Errors are free.
func (v *vertex) send(ctx context.Context, out outbound) (*http.Response, credential, error) {
	target, body, err := v.translate(out)
	if err != nil {
		return nil, credential{}, err
	}
	out.header.Del("Anthropic-Version")
	if v.quotaProject != "" {
		out.header.Set("X-Goog-User-Project", v.quotaProject)
	}
	var rejected string
	for trimmed := false; ; {
		token, err := v.tokens.get(ctx, rejected)
		if err != nil {
			return nil, credential{}, err
		}
		cred := credential{authToken, token}
		cred.sign(out.header)
		resp, err := out.post(target, out.header, body)
		if err != nil || resp.StatusCode < 400 {
			return resp, cred, err
		}
		text, err := io.ReadAll(io.LimitReader(resp.Body, maxError))
		resp.Body.Close()
		switch {
		case err != nil:
			return nil, cred, err
		case resp.StatusCode == http.StatusUnauthorized && rejected == "":
			rejected = token
		case resp.StatusCode == http.StatusBadRequest && !trimmed && dropUnknownBetas(out.header, string(text)):
			trimmed = true
		default:
			resp.Body = io.NopCloser(bytes.NewReader(reshapeError(resp.StatusCode, text)))
			return resp, cred, nil
		}
	}
}

// translate moves the model from the body to the address, and the version into the body.
func (v *vertex) translate(out outbound) (*url.URL, []byte, error) {
	model := out.model
	if !isName(model, "-.@") {
		return nil, nil, refuse(http.StatusBadRequest, fmt.Sprintf("%.80q is no model's name on Vertex AI: use one such as claude-haiku-4-5@20251001", model))
	}
	if name, date, ok := cutDate(model); ok {
		model = name + "@" + date
	}
	fields := maps.Clone(out.fields)
	fields["anthropic_version"] = encode(vertexVersion)
	delete(fields, "model")
	method := model + ":rawPredict"
	if out.path == countPath {
		method, fields["model"] = "count-tokens:rawPredict", encode(model)
	} else if out.stream {
		method = model + ":streamRawPredict"
	}
	return v.models.JoinPath(method), encode(fields), nil
}

// dropUnknownBetas removes the betas that an error names, and reports whether there were any.
func dropUnknownBetas(h http.Header, message string) bool {
	if !strings.Contains(message, "`anthropic-beta`") {
		return false
	}
	betas := strings.FieldsFunc(strings.Join(h.Values("Anthropic-Beta"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	known := slices.DeleteFunc(slices.Clone(betas), func(beta string) bool { return strings.Contains(message, "`"+beta+"`") })
	h.Del("Anthropic-Beta")
	if len(known) > 0 {
		h.Set("Anthropic-Beta", strings.Join(known, ","))
	}
	return len(known) < len(betas)
}

// reshapeError puts an error of Google's into the shape of the Messages API. The model's own have it already.
func reshapeError(status int, body []byte) []byte {
	var google struct {
		Error struct{ Status, Message string }
	}
	// The streaming method wraps it in a list.
	if json.Unmarshal(bytes.Trim(body, "[] \r\n"), &google) != nil || google.Error.Status == "" {
		return body
	}
	return errorBody(status, "Vertex AI: "+google.Error.Status+": "+google.Error.Message)
}
