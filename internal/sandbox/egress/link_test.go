package egress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"testing"
)

func TestLinkPassesHalfClose(t *testing.T) {
	f := newFixture(t, nil, "*")
	accept := f.listenAsServer()
	command, server := f.connect("a.example.test", 22), accept()
	send(command, "question")
	closeWrite(command)
	equal(t, string(must(io.ReadAll(server))), "question")
	send(server, "answer")
	server.Close()
	equal(t, string(must(io.ReadAll(command))), "answer")
}

func TestLargeDownloadArrivesWhole(t *testing.T) {
	f := newFixture(t, nil, "*")
	accept := f.listenAsServer()
	for _, size := range []int{spliceAfter, 2*spliceAfter + 1} {
		command, server := f.connect("a.example.test", 22), accept()
		download := make([]byte, size)
		must(rand.NewChaCha8([32]byte{}).Read(download))
		go func() {
			defer server.Close()
			must(server.Write(download))
		}()
		equal(t, bytes.Equal(must(io.ReadAll(command)), download), true)
	}
}

func TestLinkPassesReset(t *testing.T) {
	f := newFixture(t, nil, "*")
	accept := f.listenAsServer()
	command := f.connect("a.example.test", 22)
	reset(accept())
	_, err := io.ReadAll(command)
	equal(t, errors.Is(err, syscall.ECONNRESET), true)
}

func TestCloseDrainsFinishedLinksAndResetsOthers(t *testing.T) {
	f := newFixture(t, nil, "*")
	accept := f.listenAsServer()
	finished, whole := f.connect("a.example.test", 22), accept()
	_, cut := f.connect("a.example.test", 22), accept()
	upload := strings.Repeat("x", 32<<10)
	send(finished, upload)
	finished.Close()
	f.Close()
	equal(t, len(must(io.ReadAll(whole))), len(upload))
	_, err := io.ReadAll(cut)
	equal(t, errors.Is(err, syscall.ECONNRESET), true)
	_, err = f.Open(t.Context(), f.dest("a.example.test", 22))
	equal(t, errors.Is(err, syscall.ENETDOWN), true)
}

func TestPublish(t *testing.T) {
	taken, inside := listen(t), listen(t)
	spec := fmt.Sprintf("%d:3000", portOf(taken))
	for _, bad := range []string{spec, "", "0", "web", "1:", "70000", "0.0.0.0:80:80"} {
		if _, err := Publish(bad); err == nil || !strings.Contains(err.Error(), "HOSTPORT") {
			t.Errorf("%q: got %v, want a remedy", bad, err)
		}
	}
	taken.Close()
	p := must(Publish(spec))
	equal(t, p.listener.Addr().String(), taken.Addr().String())
	done := make(chan struct{})
	go func() {
		defer close(done)
		p.Serve(func(port uint16) (net.Conn, error) {
			equal(t, port, 3000)
			return net.Dial("tcp", inside.Addr().String())
		})
	}()
	visitor := patient(t, must(net.Dial("tcp", taken.Addr().String())))
	send(patient(t, must(inside.Accept())), "hello")
	expect(t, visitor, "hello")
	p.Close()
	<-done
	_, err := visitor.Read(make([]byte, 1))
	equal(t, errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET), true)
}
