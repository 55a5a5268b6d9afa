module github.com/remit/remit

go 1.26.0

require (
	github.com/bmatcuk/doublestar/v4 v4.10.7
	github.com/pelletier/go-toml/v2 v2.4.3
	github.com/rogpeppe/go-internal v1.16.0
	github.com/spf13/cobra v1.10.2
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/net v0.64.0
	golang.org/x/sys v0.51.0
	mvdan.cc/sh/v3 v3.14.1
	pgregory.net/rapid v1.3.0
)

require (
	github.com/tailscale/hujson v0.0.0-20260727124030-b80ff77dac4f
	go.starlark.net v0.0.0-20261021141710-4f4267fb140d
)

require (
	go.opentelemetry.io/proto/otlp v1.12.0
	google.golang.org/protobuf v1.36.12
)

require golang.org/x/term v0.49.0

require (
	github.com/creack/pty v1.1.24
	github.com/google/jsonschema-go v0.4.4
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/spf13/pflag v1.0.9
	golang.org/x/text v0.44.0
	golang.org/x/tools v0.52.0 // indirect
)
