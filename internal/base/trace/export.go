package trace

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// maxResponse is how much of a response is read, to keep the connection for the next batch.
const maxResponse = 64 << 10

// An exporter posts batches to the collector.
type exporter struct {
	*config
	transport *http.Transport
}

func newExporter(c *config) *exporter {
	proxyFor := c.proxy.ProxyFunc()
	return &exporter{c, &http.Transport{
		TLSClientConfig: c.tls,
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
	}}
}

func (e *exporter) export(ctx context.Context, spans []*spanData) error {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	req, err := e.request(ctx, spans)
	if err != nil {
		return err
	}
	// A transport follows no redirect, which would take the headers' secrets elsewhere.
	response, err := e.transport.RoundTrip(req)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", e.timeout)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, maxResponse)) // The status says enough.
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func (e *exporter) request(ctx context.Context, spans []*spanData) (_ *http.Request, err error) {
	header := e.header.Clone()
	var body []byte
	if e.asJSON {
		header.Set("Content-Type", "application/json")
		if body, err = encodeJSON(e.resource, spans); err != nil {
			return nil, err
		}
	} else {
		header.Set("Content-Type", "application/x-protobuf")
		body = encodeProtobuf(e.resource, spans)
	}
	if e.gzip {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(body); errors.Join(err, w.Close()) != nil {
			return nil, errors.New("cannot compress the batch")
		}
		header.Set("Content-Encoding", "gzip")
		body = packed.Bytes()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	if user := e.endpoint.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req, nil
}
