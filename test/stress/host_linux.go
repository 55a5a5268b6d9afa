package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/record"
)

// holdings are what an idle process holds.
type holdings struct{ descriptors, threads, goroutines, children int }

func holdingsOf(pid int) holdings {
	return holdings{descriptors: countEntries(pid, "fd"), threads: countEntries(pid, "task"), children: len(children(pid))}
}

// beyond allows for pools, and for what is still closing. A leak in one kind of job exceeds that within 100 calls.
func (h holdings) beyond(base holdings) (leaks findings) {
	leaks.addIf(h.descriptors > base.descriptors+8, "%d descriptors, from %d", h.descriptors, base.descriptors)
	leaks.addIf(h.threads > base.threads+8, "%d threads, from %d", h.threads, base.threads)
	leaks.addIf(h.goroutines > base.goroutines+8, "%d goroutines, from %d", h.goroutines, base.goroutines)
	leaks.addIf(h.children > base.children+2, "%d children, from %d", h.children, base.children)
	return leaks
}

// host compares a remit mcp that has run many commands with one that has run each kind once.
func host(t *trial) {
	all := append([]kind{{script: "sleep 600 & sleep 600", outcome: record.TimedOut, status: record.ExitTimedOut, blocked: []record.Kind{record.Limit}}}, kinds...)
	few, many := useHost(t, all, len(all)), useHost(t, all, t.calls)
	t.figure("commands through one remit mcp", fmt.Sprint(len(all), " → ", t.calls))
	t.figure("descriptors", fmt.Sprint(few.descriptors, " → ", many.descriptors))
	t.figure("threads", fmt.Sprint(few.threads, " → ", many.threads))
	t.figure("goroutines", fmt.Sprint(few.goroutines, " → ", many.goroutines))
	t.figure("child processes", fmt.Sprint(few.children, " → ", many.children))
	t.fail("leaked", many.beyond(few)...)
}

func useHost(t *trial, all []kind, calls int) holdings {
	l := t.newLab()
	ports := l.prepare("ws")
	cmd := l.command("ws", "mcp")
	// The collector would close a forgotten file, and so hide it.
	cmd.Env = append(cmd.Env, "GOGC=off", "GOMEMLIMIT=2GiB", "GOMAXPROCS=2")
	p := start(cmd)
	p.call("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"stress","version":"1"}}`)
	fmt.Fprintln(p.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	for i := range calls {
		j, timeout := l.newJob(all[i%len(all)], fmt.Sprint("job", i), "ws"), waitLimit.Milliseconds()
		if j.outcome == record.TimedOut {
			timeout = 20
		}
		rec := p.call("tools/call", fmt.Sprintf(`{"name":"run","arguments":{"command":%q,"timeout":%d}}`, j.text(ports), timeout))
		t.fail(j.name, append(j.judgeWhole(rec), l.judgeAny(j, ending{}, rec)...)...)
	}
	held := holdingsOf(cmd.Process.Pid)
	// Go answers this signal with a list of its goroutines.
	check(cmd.Process.Signal(syscall.SIGABRT))
	p.awaitOutput()
	if held.goroutines = strings.Count(p.wait().stderr, "\ngoroutine "); held.goroutines == 0 {
		t.fail("remit mcp", "it listed no goroutines")
	}
	_, alive := reapOrphans(waitLimit)
	t.fail("leaked", append(alive, l.strayFiles()...)...)
	return held
}

// call makes one JSON-RPC call, and returns the record in its result.
func (p *process) call(method, params string) *record.Record {
	p.watchdog.Reset(waitLimit)
	fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	var reply struct {
		Result struct{ StructuredContent record.Record }
	}
	line, _ := p.stdout.ReadBytes('\n') // What is cut short is no JSON.
	if err := json.Unmarshal(line, &reply); err != nil {
		check(fmt.Errorf("remit mcp answered %q: %w: %s", line, err, p.wait().stderr))
	}
	return &reply.Result.StructuredContent
}
