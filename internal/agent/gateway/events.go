package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// relayEvents meters each server-sent event, and passes it on once it is whole.
// A credential holds no line break, so it cannot slip out in two of them.
// Without an error, the answer has ended as the API ends one.
func relayEvents(stream io.Reader, m *meter, send func(event string) error) error {
	var event, data []byte
	dispatch := func() error {
		defer func() { event, data = event[:0], data[:0] }()
		if !isFiller(event, data) && !m.readEvent(data) {
			return errors.New("an event is cut short, or is not JSON")
		}
		if m.stopped && string(bytes.TrimSpace(data)) == "[DONE]" {
			m.endWhole()
		}
		return send(string(event) + "\n")
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxBody)
	for !m.ended && lines.Scan() && len(event) <= maxBody {
		if len(lines.Bytes()) == 0 {
			if err := dispatch(); err != nil {
				return err
			}
			continue
		}
		event = append(append(event, lines.Bytes()...), '\n')
		if part, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, part...), '\n')
		}
	}
	switch err := lines.Err(); {
	case m.ended:
		return nil
	case len(event) > maxBody || errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("an event is over %d MiB", maxBody>>20)
	case err != nil:
		return err
	}
	// Some proxies leave out the last blank line, or all of message_stop.
	if len(data) > 0 {
		if err := dispatch(); err != nil {
			return err
		}
	}
	m.countUnreported()
	if !m.ended && !m.knowsOutput {
		return errors.New("the stream ended before its message did")
	}
	return nil
}

// isFiller reports whether an event is one that clients pass over, and that a proxy need not write as JSON.
func isFiller(event, data []byte) bool {
	text := string(bytes.TrimSpace(data))
	return text == "" || text == "[DONE]" || !strings.HasPrefix(text, "{") && bytes.Contains(event, []byte("event: ping\n"))
}
