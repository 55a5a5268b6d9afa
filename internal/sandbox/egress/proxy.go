package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/net/http/httpproxy"
	netproxy "golang.org/x/net/proxy"
)

// maxConnectReply bounds the head of a proxy's answer to CONNECT.
const maxConnectReply = 16 << 10

// A route names the proxies for plain HTTP and for all else. Nil is direct.
type route struct {
	web, tunnel *url.URL
}

// dependsOnProtocol reports whether the command's first bytes choose the way.
func (r route) dependsOnProtocol(to target) bool {
	switch {
	case to.port == 443: // Every proxy tunnels to this port.
		return false
	case r.web == nil || r.tunnel == nil:
		return r.web != r.tunnel
	}
	return !isSOCKS(r.web) || r.web.String() != r.tunnel.String()
}

// proxies are the user's upstream proxy settings.
type proxies struct {
	usual   route
	noProxy string
}

func readProxies(getenv func(string) string) (proxies, error) {
	web, err := readProxy(getenv, "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
	if err != nil {
		return proxies{}, err
	}
	tunnel, err := readProxy(getenv, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	if err != nil {
		return proxies{}, err
	}
	return proxies{route{web, tunnel}, cmp.Or(getenv("no_proxy"), getenv("NO_PROXY"))}, nil
}

// readProxy parses the first variable that is set. Its errors never quote the
// value, which may hold a password.
func readProxy(getenv func(string) string, variables ...string) (*url.URL, error) {
	for _, variable := range variables {
		value := strings.TrimSpace(getenv(variable))
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		u, err := url.Parse(value)
		if err != nil || !isProxyHost(u.Hostname()) || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, fmt.Errorf("$%s is not a proxy URL: write http://HOST:PORT, and percent-encode any user name and password", variable)
		}
		usualPort := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[u.Scheme]
		if usualPort == "" {
			return nil, fmt.Errorf("$%s names an unsupported kind of proxy: use http://, https:// or socks5://", variable)
		}
		port := cmp.Or(u.Port(), usualPort)
		if _, ok := parsePort(port); !ok {
			return nil, fmt.Errorf("$%s has a bad port: write a number from 1 to 65535", variable)
		}
		return &url.URL{Scheme: u.Scheme, User: u.User, Host: net.JoinHostPort(u.Hostname(), port)}, nil
	}
	return nil, nil
}

// isProxyHost refuses what net/url lets through, though nothing could dial it.
func isProxyHost(host string) bool {
	_, zone, _ := strings.Cut(host, "%")
	return host != "" && !strings.ContainsAny(host, "[]") && !strings.ContainsFunc(zone, func(r rune) bool { return r > '~' })
}

func (p proxies) route(to target) route {
	if p.usual == (route{}) {
		return route{}
	}
	// httpproxy only judges NO_PROXY and loopback here: it drops settings that it cannot parse.
	exemptions := httpproxy.Config{HTTPProxy: "http://proxy.invalid", NoProxy: p.noProxy}
	if via, err := exemptions.ProxyFunc()(&url.URL{Scheme: "http", Host: to.String()}); err == nil && via == nil {
		return route{}
	}
	return p.usual
}

func isSOCKS(proxy *url.URL) bool { return strings.HasPrefix(proxy.Scheme, "socks") }

// authorization returns the Proxy-Authorization value for proxy, if it needs one.
func authorization(proxy *url.URL) string {
	if proxy.User == nil {
		return ""
	}
	password, _ := proxy.User.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password))
}

// dialProxy checks no address: the proxy is the user's choice, not the command's.
func (e *Egress) dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	conn, err := e.config.Dial(ctx, "tcp", proxy.Host)
	if err != nil {
		return nil, fmt.Errorf("reach the upstream proxy: %w", err)
	}
	if proxy.Scheme != "https" {
		return conn, nil
	}
	secure := tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: e.proxyRoots})
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("start TLS with the upstream proxy: %w", err)
	}
	return secure, nil
}

// tunnel asks proxy for a connection to a target, whose name the proxy resolves.
func (e *Egress) tunnel(ctx context.Context, to target, proxy *url.URL) (net.Conn, error) {
	conn, err := e.dialProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	handshake := askConnect
	if isSOCKS(proxy) {
		handshake = askSOCKS
	}
	stop := context.AfterFunc(ctx, func() { closeSocket(conn) })
	err = handshake(conn, to, proxy)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		closeSocket(conn)
		return nil, fmt.Errorf("ask the upstream proxy for %s: %w", to, err)
	}
	return conn, nil
}

func askConnect(conn net.Conn, to target, proxy *url.URL) error {
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", to)
	if credentials := authorization(proxy); credentials != "" {
		request += "Proxy-Authorization: " + credentials + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return err
	}
	head, err := readHead(conn)
	if err != nil {
		return err
	}
	// http.ReadResponse would refuse odd headers, which a tunnel does without.
	line, _, _ := strings.Cut(head, "\n")
	version, rest, _ := strings.Cut(strings.TrimSuffix(line, "\r"), " ")
	digits, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	status, err := strconv.Atoi(digits)
	if err != nil || len(digits) != 3 || version != "HTTP/1.0" && version != "HTTP/1.1" {
		return errors.New("its answer is not HTTP")
	}
	// Only the number is repeated, as the text could echo the credentials.
	if status/100 != 2 {
		return fmt.Errorf("it answered with status %d: %w", status, syscall.ECONNREFUSED)
	}
	return nil
}

// readHead takes a byte at a time, to leave the server's first bytes in conn.
func readHead(conn io.Reader) (string, error) {
	var head strings.Builder
	b := make([]byte, 1)
	for head.Len() < maxConnectReply {
		if _, err := io.ReadFull(conn, b); err != nil {
			return "", err
		}
		head.Write(b)
		if s := head.String(); strings.HasSuffix(s, "\n\r\n") || strings.HasSuffix(s, "\n\n") {
			return s, nil
		}
	}
	return "", fmt.Errorf("its answer is longer than %d bytes", maxConnectReply)
}

func askSOCKS(conn net.Conn, to target, proxy *url.URL) error {
	var auth *netproxy.Auth
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		auth = &netproxy.Auth{User: proxy.User.Username(), Password: password}
	}
	dialer, err := netproxy.SOCKS5("tcp", proxy.Host, auth, dialled{conn})
	if err != nil {
		return err
	}
	_, err = dialer.Dial("tcp", to.String())
	return err
}

// dialled hands the SOCKS client a connection that is already open.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }
