package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// settings are those of the standard variables that the SDK is not left to read.
type settings struct {
	grpc     bool
	endpoint *url.URL
	headers  map[string]string
	timeout  time.Duration
	tls      *tls.Config
}

// readSettings also refuses the invalid values that the SDK would ignore.
func readSettings() (settings, error) {
	var e environment
	e.choice("OTEL_SDK_DISABLED", "false", "true")
	e.choice("OTEL_TRACES_EXPORTER", "otlp", "none")
	e.choice(exporterVariable("COMPRESSION"), "none", "gzip")
	e.milliseconds("OTEL_BSP_SCHEDULE_DELAY")
	e.pairs("OTEL_RESOURCE_ATTRIBUTES", func(_, _ string) bool { return true })
	e.sampler()
	s := settings{headers: map[string]string{}, tls: e.tls()}
	s.grpc = e.choice(exporterVariable("PROTOCOL"), "http/protobuf", "http/json", "grpc") == "grpc"
	s.endpoint = e.endpoint(s.grpc)
	s.timeout = cmp.Or(e.milliseconds(exporterVariable("TIMEOUT")), 10*time.Second)
	e.pairs(exporterVariable("HEADERS"), func(key, value string) bool {
		s.headers[http.CanonicalHeaderKey(key)] = value
		return httpguts.ValidHeaderFieldName(key) && httpguts.ValidHeaderFieldValue(value)
	})
	return s, e.err
}

func get(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// exporterVariable names the variable for traces if that is set, else the one for all signals.
func exporterVariable(suffix string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; get(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

// An environment reads variables, and keeps the first error.
type environment struct{ err error }

func (e *environment) fail(name, format string, args ...any) {
	e.err = cmp.Or(e.err, fmt.Errorf("%s: %s", name, fmt.Sprintf(format, args...)))
}

// choice defaults to the first of values.
func (e *environment) choice(name string, values ...string) string {
	value := cmp.Or(strings.ToLower(get(name)), values[0])
	if !slices.Contains(values, value) {
		e.fail(name, "%+.40q is not supported: use %s", value, strings.Join(values, " or "))
	}
	return value
}

func (e *environment) milliseconds(name string) time.Duration {
	n, err := strconv.ParseInt(get(name), 10, 32)
	if get(name) != "" && (err != nil || n <= 0) {
		e.fail(name, "%+.40q is no length of time: give milliseconds above 0, such as 5000", get(name))
	}
	return time.Duration(n) * time.Millisecond
}

func (e *environment) endpoint(grpc bool) *url.URL {
	name, local := exporterVariable("ENDPOINT"), "http://localhost:4318"
	if grpc {
		local = "http://localhost:4317"
	}
	u, err := url.Parse(cmp.Or(get(name), local))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || grpc && u.User != nil {
		// The value may hold a password.
		e.fail(name, "it is no plain http or https URL: write one such as %s, with any key in %s", local, exporterVariable("HEADERS"))
		return nil
	}
	if name == "OTEL_EXPORTER_OTLP_ENDPOINT" && !grpc {
		return u.JoinPath("v1/traces")
	}
	return u
}

// pairs reads "key=value,..." with percent escapes. Its errors show no value, which may be a secret.
func (e *environment) pairs(name string, add func(key, value string) bool) {
	if get(name) == "" {
		return
	}
	for i, entry := range strings.Split(get(name), ",") {
		key, value, found := strings.Cut(entry, "=")
		key = strings.TrimSpace(key)
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if !found || key == "" || err != nil || !add(key, value) {
			e.fail(name, "entry %d is not valid: write name=value, with %%2C for a comma and %%25 for a percent sign", i+1)
		}
	}
}

func (e *environment) sampler() {
	const argument = "OTEL_TRACES_SAMPLER_ARG"
	kind := e.choice("OTEL_TRACES_SAMPLER", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio", "always_on", "always_off", "traceidratio")
	ratio, err := strconv.ParseFloat(cmp.Or(get(argument), "1"), 64)
	if valid := err == nil && ratio >= 0 && ratio <= 1; !valid && strings.HasSuffix(kind, "ratio") {
		e.fail(argument, "%+.40q is no ratio: give a number from 0 to 1", get(argument))
	}
}

func (e *environment) tls() *tls.Config {
	c := new(tls.Config)
	if name := exporterVariable("CERTIFICATE"); get(name) != "" {
		c.RootCAs = x509.NewCertPool()
		pem, err := os.ReadFile(get(name))
		if err != nil || !c.RootCAs.AppendCertsFromPEM(pem) {
			e.fail(name, "no certificate can be read from %+.200q: name a PEM file", get(name))
		}
	}
	certificate, key := exporterVariable("CLIENT_CERTIFICATE"), exporterVariable("CLIENT_KEY")
	if get(certificate) != "" || get(key) != "" {
		pair, err := tls.LoadX509KeyPair(get(certificate), get(key))
		if err != nil {
			e.fail(certificate, "%+q: name a PEM file here and its key in %s", err, key)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c
}
