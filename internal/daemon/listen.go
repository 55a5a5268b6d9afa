package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/remit/remit/internal/base/state"
)

// listen opens the port, and returns the URL at which this machine reaches it.
func (d *daemon) listen(ctx context.Context) (net.Listener, string, error) {
	host, port, err := net.SplitHostPort(d.address)
	if err != nil || port == "" {
		return nil, "", fmt.Errorf("--listen is %q: use HOST:PORT, such as 127.0.0.1:7420", d.address)
	}
	var secure *tls.Config
	if d.tlsCert != "" {
		certificate, err := tls.LoadX509KeyPair(d.tlsCert, d.tlsKey)
		if err != nil {
			return nil, "", fmt.Errorf("cannot use --tls-cert and --tls-key: %w; give a PEM certificate and its key", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", d.address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%s is already in use, perhaps by another remitd: stop that, or choose another port with --listen", d.address)
	} else if err != nil {
		return nil, "", fmt.Errorf("%w: choose another address with --listen", err)
	}

	bound := listener.Addr().(*net.TCPAddr)
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + reachedAt(host, bound), nil
	}
	if !bound.IP.IsLoopback() {
		d.log.Warn("tokens can cross the network unencrypted: use --tls-cert and --tls-key, or a proxy with TLS", "address", bound.String())
	}
	return listener, "http://" + reachedAt(host, bound), nil
}

// reachedAt keeps the host as it was given, which is the name that a certificate holds.
func reachedAt(host string, bound *net.TCPAddr) string {
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, fmt.Sprint(bound.Port))
}

// publishURL tells clients where the daemon is. Withdrawing leaves a later daemon's URL alone.
func publishURL(file, url string) (withdraw func(), err error) {
	line := url + "\n"
	return func() {
		if now, _ := os.ReadFile(file); string(now) == line {
			_ = os.Remove(file) // A kill leaves it behind too.
		}
	}, state.WriteFile(file, []byte(line))
}
