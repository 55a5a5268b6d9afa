package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxLine leaves room for the longest prompt, however it is escaped.
const maxLine = 8 << 20

// A transport carries one message on each line. The SDK's own would hang up on
// the first bad line, which ends every command under way, and would answer a
// call that the client has cancelled.
type transport struct {
	// ended is done once there is no more input, and its cause says why.
	ended    context.Context
	end      context.CancelCauseFunc
	messages chan jsonrpc.Message

	writing sync.Mutex
	out     io.Writer
	// wanted holds the IDs of the calls whose answers the client waits for.
	wanted sync.Map
}

// newTransport reads from in until that ends, or ctx does. A line must fit in its buffer.
func newTransport(ctx context.Context, in *bufio.Reader, out io.Writer) *transport {
	t := &transport{messages: make(chan jsonrpc.Message), out: out}
	t.ended, t.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { t.end(io.EOF) })
	go func() { t.end(t.readLines(in)) }()
	return t
}

func (t *transport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (*transport) SessionID() string { return "" }

// Close leaves the streams to their owner.
func (t *transport) Close() error {
	t.end(io.EOF)
	return nil
}

func (t *transport) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.messages:
		return message, nil
	case <-t.ended.Done():
		return nil, context.Cause(t.ended)
	}
}

func (t *transport) Write(_ context.Context, message jsonrpc.Message) error {
	if answer, ok := message.(*jsonrpc.Response); ok {
		if _, wanted := t.wanted.LoadAndDelete(answer.ID); !wanted {
			return nil
		}
	}
	return t.send(message)
}

func (t *transport) send(message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err = t.out.Write(append(data, '\n'))
	return err
}

func (t *transport) readLines(lines *bufio.Reader) (err error) {
	for err == nil {
		var line []byte
		if line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			t.refuse(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is over %d MiB: put its bulk in a file", lines.Size()>>20))
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			t.receive(bytes.Clone(line))
		}
	}
	return err
}

func (t *transport) receive(line []byte) {
	// A decoder would replace what is not UTF-8, and so change a command.
	if !utf8.Valid(line) || !json.Valid(line) {
		t.refuse(line, jsonrpc.CodeParseError, "the line is not JSON in UTF-8: send each JSON-RPC message on one line")
		return
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		t.refuse(line, jsonrpc.CodeInvalidRequest, "the line is no JSON-RPC 2.0 message: send one on each line, and no batch")
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		t.wanted.Store(request.ID, nil)
	} else if ok && request.Method == "notifications/cancelled" {
		t.wanted.Delete(idOf(members(request.Params)["requestId"]))
	}
	select {
	case t.messages <- message:
	case <-t.ended.Done():
	}
}

// refuse answers a bad line under its ID, if it is a call and that can be read,
// so that the client stops waiting. An error gets no answer, or two peers could go on for ever.
func (t *transport) refuse(line []byte, code int64, why string) {
	answer := &jsonrpc.Response{Error: &jsonrpc.Error{Code: code, Message: why}}
	if known := members(line); known["method"] != nil {
		answer.ID = idOf(known["id"])
	} else if known["error"] != nil {
		return
	}
	if err := t.send(answer); err != nil {
		t.end(err)
	}
}

// members returns those of an object's members that come before any fault in it.
func members(object []byte) map[string]json.RawMessage {
	known := map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(object))
	for open, _ := decoder.Token(); open == json.Delim('{') && decoder.More(); {
		token, _ := decoder.Token()
		var value json.RawMessage
		name, isName := token.(string)
		if !isName || decoder.Decode(&value) != nil {
			break
		}
		known[name] = value
	}
	return known
}

// idOf returns no ID for anything but a string or a number.
func idOf(value json.RawMessage) jsonrpc.ID {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // After a failure it is nil.
	id, _ := jsonrpc.MakeID(decoded)
	return id
}
