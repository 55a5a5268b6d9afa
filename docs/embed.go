// Package docs holds the published files that programs and tests need,
// wherever they run. [PolicySchema] is the one that remit prints.
package docs

import _ "embed"

// PolicySchema is the JSON Schema of a policy file.
//
//go:embed policy.schema.json
var PolicySchema string

// PolicyPage is the page on policies, whose examples are tested.
//
//go:embed policy.md
var PolicyPage string
