package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
)

const (
	statusOverloaded = 529
	// maxQuoted bounds what is repeated of an error that is not in the API's shape, in characters.
	maxQuoted = 500
)

// A refusal is an answer that the gateway gives itself.
type refusal struct {
	status  int
	message string
}

func refuse(status int, message string) error { return &refusal{status, message} }

func tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over %d MiB: send less", maxBody>>20))
}

func (r *refusal) Error() string { return "remit: " + r.message }

func (r *refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(errorBody(r.status, r.Error())) // A client that has left needs no answer.
}

// errorBody is an error in the API's shape.
func errorBody(status int, message string) []byte {
	kind := "invalid_request_error"
	switch status {
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusPaymentRequired:
		kind = "billing_error"
	case http.StatusForbidden:
		kind = "permission_error"
	case http.StatusNotFound:
		kind = "not_found_error"
	case http.StatusConflict:
		kind = "conflict_error"
	case http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case http.StatusGatewayTimeout:
		kind = "timeout_error"
	case statusOverloaded:
		kind = "overloaded_error"
	default:
		if status >= http.StatusInternalServerError {
			kind = "api_error"
		}
	}
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%s,"message":%s}}`, encode(kind), encode(message))
}

// encode returns the JSON of a value that cannot fail to have one. Escapes for HTML would inflate a body.
func encode[T string | int | object | tree](v T) json.RawMessage {
	var data bytes.Buffer
	e := json.NewEncoder(&data)
	e.SetEscapeHTML(false)
	_ = e.Encode(v)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n"))
}
