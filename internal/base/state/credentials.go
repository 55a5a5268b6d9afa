package state

import (
	"errors"
	"path/filepath"
)

// VertexCredentialsVariable names the file with which the gateway signs in to Vertex AI.
const VertexCredentialsVariable = "REMIT_VERTEX_CREDENTIALS"

// VertexCredentials returns the path of that file, or "". No sandbox may read it.
func VertexCredentials(getenv func(string) string) (string, error) {
	path := getenv(VertexCredentialsVariable)
	if path != "" && !filepath.IsAbs(path) {
		// The value may be the credentials themselves, so it is not repeated.
		return "", errors.New(VertexCredentialsVariable + " is not an absolute path: name the credentials file from the root")
	}
	return path, nil
}
