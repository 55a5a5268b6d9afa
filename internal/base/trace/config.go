package trace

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
	"golang.org/x/net/http/httpproxy"
)

const (
	defaultEndpoint = "http://localhost:4318"
	defaultTimeout  = 10 * time.Second
	defaultDelay    = 5 * time.Second
)

// A config is what the standard variables ask for.
type config struct {
	endpoint       *url.URL
	header         http.Header
	asJSON, gzip   bool
	timeout, delay time.Duration
	resource       []Attr
	sampler        sampler
	tls            *tls.Config
	proxy          httpproxy.Config
}

// settings reads variables, and keeps the first fault.
type settings struct {
	getenv func(string) string
	err    error
}

// readConfig returns nil if nothing asks for export.
func readConfig(getenv func(string) string) (*config, error) {
	s := &settings{getenv: getenv}
	if s.choice("OTEL_SDK_DISABLED", "false", "true") == "true" {
		return nil, nil
	}
	asked := s.get("OTEL_TRACES_EXPORTER") != "" || s.get(s.otlp("ENDPOINT")) != ""
	if !asked || s.choice("OTEL_TRACES_EXPORTER", "otlp", "none") == "none" {
		return nil, s.err
	}
	c := &config{
		asJSON:   s.choice(s.otlp("PROTOCOL"), "http/protobuf", "http/json") == "http/json",
		gzip:     s.choice(s.otlp("COMPRESSION"), "none", "gzip") == "gzip",
		endpoint: s.endpoint(), header: s.header(), resource: s.resource(), sampler: s.sampler(), tls: s.tls(),
		timeout: s.milliseconds(s.otlp("TIMEOUT"), defaultTimeout),
		delay:   s.milliseconds("OTEL_BSP_SCHEDULE_DELAY", defaultDelay),
		proxy: httpproxy.Config{
			HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy")),
			HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
			NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
		},
	}
	return c, s.err
}

func (s *settings) get(name string) string { return strings.TrimSpace(s.getenv(name)) }

func (s *settings) fail(name, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: %s, or turn traces off with OTEL_SDK_DISABLED=true", name, fmt.Sprintf(format, args...))
	}
}

// otlp names the variable for traces if that is set, else the one for all signals.
func (s *settings) otlp(suffix string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; s.get(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

// choice defaults to the first of values.
func (s *settings) choice(name string, values ...string) string {
	value := cmp.Or(strings.ToLower(s.get(name)), values[0])
	if !slices.Contains(values, value) {
		s.fail(name, "%+.40q is not supported: use %s", value, strings.Join(values, " or "))
	}
	return value
}

func (s *settings) milliseconds(name string, fallback time.Duration) time.Duration {
	if s.get(name) == "" {
		return fallback
	}
	n, err := strconv.ParseInt(s.get(name), 10, 32)
	if err != nil || n <= 0 {
		s.fail(name, "%+.40q is no length of time: give milliseconds above 0, such as 5000", s.get(name))
	}
	return time.Duration(n) * time.Millisecond
}

func (s *settings) endpoint() *url.URL {
	name := s.otlp("ENDPOINT")
	u, err := url.Parse(cmp.Or(s.get(name), defaultEndpoint))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		s.fail(name, "it is no http or https URL: write one such as %s", defaultEndpoint) // The value may hold a password.
		return nil
	}
	if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
		u.Path = cmp.Or(u.Path, "/")
		return u.JoinPath("v1/traces")
	}
	return u
}

// pairs reads "key=value,..." with percent escapes. Its errors show no value, which may be a secret.
func (s *settings) pairs(name string, add func(key, value string) bool) {
	for i, entry := range strings.Split(s.get(name), ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		key, value, found := strings.Cut(entry, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(key))
		value, valueErr := url.PathUnescape(strings.TrimSpace(value))
		if !found || key == "" || keyErr != nil || valueErr != nil || !add(key, value) {
			s.fail(name, "entry %d is not valid: write name=value, with %%2C for a comma and %%25 for a percent sign", i+1)
		}
	}
}

func (s *settings) header() http.Header {
	header := http.Header{"User-Agent": {"remit"}}
	s.pairs(s.otlp("HEADERS"), func(key, value string) bool {
		header.Set(key, value)
		return httpguts.ValidHeaderFieldName(key) && httpguts.ValidHeaderFieldValue(value)
	})
	return header
}

func (s *settings) resource() []Attr {
	attrs := []Attr{String("service.name", "remit")}
	s.pairs("OTEL_RESOURCE_ATTRIBUTES", func(key, value string) bool {
		attrs = merge(attrs, String(key, value))
		return true
	})
	if name := s.get("OTEL_SERVICE_NAME"); name != "" {
		attrs = merge(attrs, String("service.name", name))
	}
	return attrs
}

func (s *settings) sampler() sampler {
	const argument = "OTEL_TRACES_SAMPLER_ARG"
	kind, followsParent := strings.CutPrefix(s.choice("OTEL_TRACES_SAMPLER",
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio", "always_on", "always_off", "traceidratio"), "parentbased_")
	switch kind {
	case "always_off":
		return sampler{followsParent, 0}
	case "traceidratio":
		ratio, err := strconv.ParseFloat(cmp.Or(s.get(argument), "1"), 64)
		if err == nil && ratio >= 0 && ratio <= 1 {
			return sampler{followsParent, ratio}
		}
		s.fail(argument, "%+.40q is no ratio: give a number from 0 to 1", s.get(argument))
	}
	return sampler{followsParent, 1}
}

func (s *settings) tls() *tls.Config {
	c := new(tls.Config)
	if name := s.otlp("CERTIFICATE"); s.get(name) != "" {
		pem, err := os.ReadFile(s.get(name))
		if c.RootCAs = x509.NewCertPool(); err != nil || !c.RootCAs.AppendCertsFromPEM(pem) {
			s.fail(name, "no certificate can be read from %+.200q: name a PEM file", s.get(name))
		}
	}
	if certificate, key := s.otlp("CLIENT_CERTIFICATE"), s.otlp("CLIENT_KEY"); s.get(certificate)+s.get(key) != "" {
		pair, err := tls.LoadX509KeyPair(s.get(certificate), s.get(key))
		if err != nil {
			s.fail(certificate, "%+q: name a PEM file here and its key in %s", err, key)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c
}
