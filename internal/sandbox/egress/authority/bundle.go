package authority

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/base/gitrepo"
)

// NpmVariable overrides npm's cafile setting, which would displace Node's roots.
const NpmVariable = "npm_config_cafile"

// A Bundle is a file of certificates, and the variables that should name it.
type Bundle struct {
	Variables []string
	PEM       []byte
}

// Bundles returns what a sandbox needs to trust the authority beside the
// system's roots. A tool whose variable the user has set keeps those roots instead.
func (a *Authority) Bundles(getenv func(string) string) ([]Bundle, error) {
	roots, err := systemRoots(getenv)
	if err != nil {
		return nil, err
	}
	bundles := []Bundle{{Variables: []string{"SSL_CERT_FILE"}, PEM: slices.Concat(roots, a.PEM)}}
	for _, variable := range []string{
		"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE",
		"NODE_EXTRA_CA_CERTS", NpmVariable,
	} {
		own, err := namedRoots(getenv, variable)
		switch {
		case err != nil:
			return nil, err
		case own == nil && variable != "NODE_EXTRA_CA_CERTS": // Node adds the file to roots of its own.
			bundles[0].Variables = append(bundles[0].Variables, variable)
		default:
			bundles = append(bundles, Bundle{[]string{variable}, slices.Concat(own, a.PEM)})
		}
	}
	return bundles, nil
}

// Roots returns the roots that this machine trusts, with those of $SSL_CERT_FILE.
func Roots(getenv func(string) string) (*x509.CertPool, error) {
	named, err := namedRoots(getenv, "SSL_CERT_FILE")
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	pool.AppendCertsFromPEM(named)
	return pool, nil
}

func systemRoots(getenv func(string) string) ([]byte, error) {
	if roots, err := namedRoots(getenv, "SSL_CERT_FILE"); roots != nil || err != nil {
		return roots, err
	}
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if roots, err := readCertificates(path); roots != nil || err != nil {
			return roots, err
		}
	}
	return nil, nil
}

func namedRoots(getenv func(string) string, variable string) ([]byte, error) {
	if getenv(variable) == "" {
		return nil, nil
	}
	roots, err := readCertificates(getenv(variable))
	if err != nil {
		return nil, fmt.Errorf("$%s: %w: name a file of certificates, or unset it", variable, err)
	}
	return roots, nil
}

// readCertificates leaves out all else in the file, such as a private key.
func readCertificates(path string) ([]byte, error) {
	data, err := gitrepo.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var certificates bytes.Buffer
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" || block.Type == "TRUSTED CERTIFICATE" {
			certificates.Write(pem.EncodeToMemory(block))
		}
	}
	return certificates.Bytes(), nil
}
