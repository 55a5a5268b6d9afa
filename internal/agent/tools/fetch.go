package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/remit/remit/internal/agent/tools/pagetext"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

const (
	maxURL       = 8 << 10
	maxFetched   = 8 << 20
	maxRedirects = 10
	// pageSize is in characters, and below [maxShown].
	pageSize = 25_000
)

// hostOf returns the host:port that a URL leads to.
func hostOf(address string) (string, error) {
	if len(address) > maxURL {
		return "", fmt.Errorf("url is over %d KiB: shorten it", maxURL>>10)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return "", errors.New("url is unfit: give a full http or https URL, without a user or password")
	}
	// A pattern such as * would be granted as one.
	if _, err := netip.ParseAddr(u.Hostname()); err != nil && !hosts.ValidName(u.Hostname()) {
		return "", fmt.Errorf("url has the host %q: give one ASCII name or an address", u.Hostname())
	}
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	host, err := hosts.Parse(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	return host.String(), err
}

// fetchURL follows redirects only within the host that was permitted.
func fetchURL(ctx context.Context, address string, offset int) (string, error) {
	permitted, err := hostOf(address)
	if err != nil {
		return "", err
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if host, _ := hostOf(next.URL.String()); host != permitted || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", "remit")
	req.Header.Set("Accept", "text/markdown, text/plain;q=0.9, */*;q=0.8")
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return fmt.Sprintf("HTTP %d: the page redirects to %.2000s\nTo follow, fetch that URL.", resp.StatusCode, to), nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxFetched+1))
	if err != nil {
		return "", err
	}
	if kind := http.DetectContentType(body); !strings.HasPrefix(kind, "text/") {
		return "", fmt.Errorf("the answer (HTTP %d) is %s, not text: download it with a shell command", resp.StatusCode, kind)
	}
	text, err := pagetext.Read(body[:min(len(body), maxFetched)], resp.Header.Get("Content-Type"), resp.Request.URL)
	if err != nil {
		return "", err
	}
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered HTTP %d: %.500s", resp.StatusCode, text)
	}
	if len(body) > maxFetched {
		text += fmt.Sprintf("\n[cut at %d MiB]", maxFetched>>20)
	}
	return pageOf([]rune(text), offset)
}

func pageOf(text []rune, offset int) (string, error) {
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset is %d, and the text has %d characters: give a smaller one", offset, len(text))
	}
	end := min(offset+pageSize, len(text))
	if end == len(text) {
		return string(text[offset:]), nil
	}
	return fmt.Sprintf("%s\n[characters %d to %d of %d: for more, fetch it again with \"offset\": %[3]d]", string(text[offset:end]), offset, end, len(text)), nil
}
