package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
)

const (
	daemonToken = "the-token-of-the-benchmark-and-of-nothing-else"
	submitters  = 4
)

// A daemon is a running remitd, and its client.
type daemon struct {
	*client.Client
	cmd *exec.Cmd
}

func (l *lab) startDaemon(database string) (*daemon, error) {
	cmd := l.command(l.root, l.remit()+"d", "--listen=127.0.0.1:0", "--database="+database)
	cmd.Env = append(cmd.Env, "REMIT_TOKEN="+daemonToken)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); said = lines.Text() {
		var entry struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			go io.Copy(io.Discard, log) //nolint:errcheck // It only keeps the pipe from filling.
			c, err := client.New(entry.URL, daemonToken)
			return &daemon{c, cmd}, err
		}
	}
	return nil, errors.Join(fmt.Errorf("remitd did not start: %s", said), cmd.Wait())
}

func (d *daemon) stop() error {
	d.Close()
	return errors.Join(d.cmd.Process.Signal(syscall.SIGTERM), d.cmd.Wait())
}

// peak returns the most memory that the daemon has had resident, in MB.
func (d *daemon) peak() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	kib, err := kibibytes(status, "VmHWM")
	return megabytes(kib), err
}

// awaitDone polls seldom, so as to take little from the daemon.
func (d *daemon) awaitDone(ctx context.Context, id string) (api.TaskDetail, error) {
	for {
		task, err := d.Task(ctx, id)
		if err != nil || task.State == api.Done {
			return task, err
		}
		if task.State != api.Queued && task.State != api.Running {
			return task, fmt.Errorf("task %s is %s: %s", id, task.State, task.Reason)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// putScript defines an agent that is a command. Without a workspace, each task gets a folder of its own.
func (d *daemon) putScript(ctx context.Context, name, command, workspace string) error {
	file := fmt.Appendf(nil, "runtime: command\ncommand: %q\n", command)
	if workspace != "" {
		file = fmt.Appendf(file, "workspace: %q\n", workspace)
	}
	_, err := d.PutAgent(ctx, name, file)
	return err
}

// submitMany returns the IDs of n new tasks, roughly oldest first.
func (d *daemon) submitMany(ctx context.Context, agent string, n int) ([]string, error) {
	ids, failures := make([]string, n), make([]error, submitters)
	var taken atomic.Int64
	var all sync.WaitGroup
	for s := range submitters {
		all.Go(func() {
			for i := int(taken.Add(1)); i <= n && failures[s] == nil; i = int(taken.Add(1)) {
				var task api.Task
				task, failures[s] = d.Submit(ctx, api.NewTask{Agent: agent, Prompt: "Do nothing."}, "")
				ids[i-1] = task.ID
			}
		})
	}
	all.Wait()
	return ids, errors.Join(failures...)
}
