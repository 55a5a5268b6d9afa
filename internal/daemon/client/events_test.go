package client

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

// A replay answers each request with its text, and makes no connection.
type replay string

func (r replay) RoundTrip(*http.Request) (*http.Response, error) {
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(string(r)))}, nil
}

// eventsIn reads a stream by whole blocks, up to the first that holds no event.
func eventsIn(stream string) (ids []int64, allGood bool) {
	blocks := strings.Split(strings.ReplaceAll(stream, "\r\n", "\n"), "\n\n")
	for _, block := range blocks[:len(blocks)-1] {
		var data []string
		for line := range strings.SplitSeq(block, "\n") {
			if name, value, _ := strings.Cut(line, ":"); name == "data" && line != name {
				data = append(data, value)
			}
		}
		var e api.Event
		if data == nil {
			continue
		} else if json.Unmarshal([]byte(strings.Join(data, "\n")), &e) != nil {
			return ids, false
		}
		ids = append(ids, e.ID)
	}
	return ids, true
}

// FuzzStream holds that a stream which ends anywhere passes on its whole events, and goes on after the highest.
func FuzzStream(f *testing.F) {
	const stream = ": hello\n\nid: 1\nevent: task\ndata: {\"id\": 1}\n\ndata:{\"id\":\r\ndata: 2}\r\n\r\n\ndata: {\"id\": 3}\n\r\ndata: [\n\n"
	for end := range stream {
		f.Add(stream[:end+1])
	}
	f.Fuzz(func(t *testing.T, stream string) {
		c := &Client{url: "http://remitd.example.test", limit: maxResponse, http: &http.Client{Transport: replay(stream)}}
		var got []int64
		var filter api.EventFilter
		_, err := c.stream(t.Context(), &filter, func(e api.Event) error {
			got = append(got, e.ID)
			return nil
		})
		// At the very end, a carriage return alone ends a line.
		if strings.HasSuffix(stream, "\r") {
			stream += "\n"
		}
		want, allGood := eventsIn(stream)
		if !slices.Equal(got, want) || filter.After != slices.Max(append(want, 0)) || errors.Is(err, ErrUnreachable) != allGood {
			t.Errorf("%q gives %v, goes on after %d and ends with %v; want %v", stream, got, filter.After, err, want)
		}
	})
}
