//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
)

func init() {
	// talk NETWORK ADDRESS COUNT makes that many connections at once to an echo server.
	Probes["talk"] = func(args []string) error {
		var count int
		if _, err := fmt.Sscan(args[2], &count); err != nil {
			return err
		}
		errs := make([]error, count)
		var all sync.WaitGroup
		for i := range count {
			all.Go(func() { errs[i] = TalkToEcho(args[0], args[1], strings.Repeat(fmt.Sprint(i), 20_000)) })
		}
		all.Wait()
		return errors.Join(errs...)
	}
	// self NETWORK ADDRESS listens there and talks to itself.
	Probes["self"] = func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		defer listener.Close()
		go AcceptEach(listener, EchoAtEnd)
		return TalkToEcho(args[0], listener.Addr().String(), "hello")
	}
	// echo-server NETWORK ADDRESS serves until its input ends.
	Probes["echo-server"] = func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		go AcceptEach(listener, EchoAtEnd)
		fmt.Println("ready")
		_, err = io.Copy(io.Discard, os.Stdin)
		return err
	}
}

// EchoAtEnd speaks first, and then only after the client's half-close.
func EchoAtEnd(conn net.Conn) {
	fmt.Fprintln(conn, "greeting")
	text, _ := io.ReadAll(conn)
	fmt.Fprintf(conn, "%s", text)
}

// TalkToEcho wants text back from a server that runs [EchoAtEnd].
func TalkToEcho(network, address, text string) error {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	r := bufio.NewReader(conn)
	if line, err := r.ReadString('\n'); line != "greeting\n" {
		return fmt.Errorf("the greeting is %q: %w", line, err)
	}
	fmt.Fprint(conn, text)
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return err
	}
	reply, err := io.ReadAll(r)
	if string(reply) != text {
		return errors.Join(fmt.Errorf("%d bytes came back of %d", len(reply), len(text)), err)
	}
	return err
}

// AcceptEach serves every connection until the listener is closed.
func AcceptEach(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}
