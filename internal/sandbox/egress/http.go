package egress

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

const (
	// maxHead bounds the head of a request or a response. Bodies have no limit.
	maxHead = 256 << 10
	// bodyGrace is how long a request's body may go on after its response.
	bodyGrace = time.Second
)

// A headReader reads HTTP messages, and refuses heads longer than maxHead.
type headReader struct {
	*bufio.Reader
	conn  net.Conn
	limit *io.LimitedReader
}

func newHeadReader(conn net.Conn) headReader {
	limit := &io.LimitedReader{R: conn, N: math.MaxInt64}
	return headReader{bufio.NewReader(limit), conn, limit}
}

func (r headReader) bound() (lift func()) {
	r.limit.N = maxHead
	return func() { r.limit.N = math.MaxInt64 }
}

func (r headReader) request() (*http.Request, error) {
	defer r.bound()()
	return http.ReadRequest(r.Reader)
}

func (r headReader) response(req *http.Request) (*http.Response, error) {
	defer r.bound()()
	return http.ReadResponse(r.Reader, req)
}

// atEnd spots a client that connected in advance and left without a word.
func atEnd(r *bufio.Reader) bool {
	_, err := r.Peek(1)
	return err != nil
}

// An upload is a request that is being written. Its response may come first: 100 Continue does.
type upload chan error

func startUpload(server net.Conn, write func(io.Writer) error) upload {
	u := make(upload, 1)
	go func() {
		err := write(server)
		if err != nil {
			closeWrite(server)
		}
		u <- err
	}()
	return u
}

// whole reports whether all of the request is written within bodyGrace.
func (u upload) whole() bool {
	select {
	case err := <-u:
		return err == nil
	case <-time.After(bodyGrace):
		return false
	}
}

// finalResponse passes interim responses on, and returns the one that follows them.
func finalResponse(client io.Writer, proxy headReader, req *http.Request) (*http.Response, error) {
	for {
		resp, err := proxy.response(req)
		if err != nil || resp.StatusCode >= 200 || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, err
		}
		if req.ProtoAtLeast(1, 1) {
			if err := writeHead(client, resp); err != nil {
				return nil, err
			}
		}
	}
}

func writeHead(client io.Writer, resp *http.Response) error {
	w := bufio.NewWriter(client)
	fmt.Fprintf(w, "HTTP/1.1 %s\r\n", resp.Status)
	if err := resp.Header.Write(w); err != nil {
		return err
	}
	fmt.Fprint(w, "\r\n")
	return w.Flush()
}

func writeResponse(client io.Writer, req *http.Request, resp *http.Response) error {
	for _, name := range []string{"Proxy-Authenticate", "Proxy-Authentication-Info", "Proxy-Authorization", "Proxy-Connection"} {
		resp.Header.Del(name)
	}
	if !req.ProtoAtLeast(1, 1) {
		resp.TransferEncoding, resp.Close = nil, true
	}
	if resp.Close = resp.Close || req.Close; resp.Close {
		resp.Header.Del("Connection")
	}
	w := bufio.NewWriter(client)
	resp.Body = io.NopCloser(flushFirst{resp.Body, w})
	// The wrapper hides ReadFrom, which would read into the buffer being flushed.
	if err := resp.Write(struct{ io.Writer }{w}); err != nil {
		return err
	}
	return w.Flush()
}

// flushFirst delivers what is buffered before it waits for more of a body.
type flushFirst struct {
	body io.Reader
	w    *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.w.Flush(); err != nil {
		return 0, err
	}
	return f.body.Read(p)
}

// explain answers a request in remit's own words, as the connection's last response.
func explain(client io.Writer, status int, why string) {
	body := "remit: " + why + "\n"
	fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
}
