package gateway

import (
	"context"
	"net"
	"net/http"
)

// Dial returns a connection to the account that needs no network.
func (a *Account) Dial() (net.Conn, error) {
	near, far := net.Pipe()
	go a.Serve(far)
	return near, nil
}

// Client returns a client for this process. Each of its requests goes to the account, whatever the host.
func (a *Account) Client() *http.Client {
	dial := func(context.Context, string, string) (net.Conn, error) { return a.Dial() }
	return &http.Client{Transport: accountTransport{a.dummy, &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

type accountTransport struct {
	dummy credential
	next  http.RoundTripper
}

func (t accountTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(t.dummy.header())
	return t.next.RoundTrip(r)
}
