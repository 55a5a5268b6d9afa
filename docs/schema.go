// Package docs gives the programs the published files that they print.
// It holds only [PolicySchema].
package docs

import _ "embed"

// PolicySchema is the JSON Schema of a policy file.
//
//go:embed policy.schema.json
var PolicySchema string
