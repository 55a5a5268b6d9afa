package source

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/yamlfile"
)

const (
	fetchTimeout = 30 * time.Second
	maxRedirects = 5
)

// IsURL reports whether name starts with a scheme, and so is not a file's path.
func IsURL(name string) bool {
	scheme, _, ok := strings.Cut(name, "://")
	return ok && scheme != "" && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789+") == ""
}

// Name returns a URL as it may be shown: without its user, password and query,
// which may hold credentials, and without its pin.
func Name(rawURL string) string {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	// An unescaped password may hold any delimiter, so cut at the last @ anywhere.
	at := strings.LastIndexByte(rest, '@')
	if at >= 0 {
		if strings.Contains(rest[:at], "?") {
			return scheme + "://..."
		}
		rest = rest[at+1:]
	}
	end := strings.IndexAny(rest, "?#")
	if end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}

// Fetch returns the content of an https URL that ends in #sha256=HEX. It asks
// the server only if cacheDir holds no copy with that digest. It takes
// HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE from getenv.
func Fetch(rawURL, cacheDir string, getenv func(string) string) ([]byte, error) {
	data, err := fetch(rawURL, cacheDir, getenv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(rawURL), err)
	}
	return data, nil
}

func fetch(rawURL, cacheDir string, getenv func(string) string) ([]byte, error) {
	address, sum, err := parsePinned(rawURL)
	if err != nil {
		return nil, err
	}
	// The file's version is its folder's, as its content is the server's alone.
	cached := filepath.Join(cacheDir, "policies", "v1", sum)
	if data, err := safefile.ReadFile(cached, yamlfile.MaxSize); err == nil && Digest(data) == digestPrefix+sum {
		return data, nil
	}
	data, err := download(address, getenv)
	if err != nil {
		return nil, err
	}
	got := strings.TrimPrefix(Digest(data), digestPrefix)
	if got != sum {
		return nil, fmt.Errorf("the content has sha256=%s, but the pin is %s; review the content before you change the pin", got, sum)
	}
	if err := store(cached, data); err != nil {
		return nil, fmt.Errorf("cannot keep a copy: %w; set XDG_CACHE_HOME to a writable folder", err)
	}
	return data, nil
}

func parsePinned(rawURL string) (address, sum string, err error) {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Hostname() == "":
		// The parser's message quotes the credentials.
		return "", "", errors.New("is not a valid URL; write https://HOST/PATH#sha256=HEX")
	case u.Scheme != "https":
		return "", "", errors.New("is not an https URL; use https, or name a file")
	}
	sum, ok := strings.CutPrefix(strings.ToLower(u.Fragment), "sha256=")
	if !ok {
		return "", "", errors.New("is not pinned; end the URL with #sha256= and the digest that sha256sum prints for the file")
	}
	if raw, err := hex.DecodeString(sum); err != nil || len(raw) != sha256.Size {
		return "", "", errors.New("the pin is not 64 hexadecimal digits; copy the digest that sha256sum prints for the file")
	}
	u.Fragment = ""
	return u.String(), sum, nil
}

func download(address string, getenv func(string) string) ([]byte, error) {
	client, err := newClient(getenv)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	response, err := client.Get(address)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s; check the URL", response.StatusCode, http.StatusText(response.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, yamlfile.MaxSize+1))
	if err != nil {
		return nil, unreachable(err)
	}
	if len(data) > yamlfile.MaxSize {
		return nil, fmt.Errorf("is larger than the limit of %d MiB; shorten it", yamlfile.MaxSize>>20)
	}
	return data, nil
}

func unreachable(err error) error {
	// A url.Error quotes the user name and the query.
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("cannot fetch the policy, and no copy is cached: %w; check the URL and the network, or name a file", err)
}

func newClient(getenv func(string) string) (*http.Client, error) {
	config := new(tls.Config)
	path := getenv("SSL_CERT_FILE")
	if path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the certificates: %w; correct SSL_CERT_FILE", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate; correct SSL_CERT_FILE", path)
		}
	}
	proxies := httpproxy.Config{
		HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
		NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
	}
	proxyFor := proxies.ProxyFunc()
	return &http.Client{
		Timeout:       fetchTimeout,
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			TLSClientConfig: config,
			Proxy:           func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		},
	}, nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	// The Referer would pass the query on to another server.
	next.Header.Del("Referer")
	switch {
	case next.URL.Scheme != "https":
		return errors.New("the server redirects to a URL that is not https")
	case len(earlier) > maxRedirects:
		return fmt.Errorf("the server redirects more than %d times", maxRedirects)
	}
	return nil
}
