//go:build linux

package integrate

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

// offlineModel is a fixed address, since each agent has a network of its own.
const offlineModel = "127.0.0.1:8400"

func init() { e2e.Probes["offline-agent"] = offlineAgent }

// runOffline runs an agent where it can reach only a model that plays script,
// and returns the model's last request.
func (f *fixture) runOffline(script scripted.Script, argv []string) (last scripted.Request) {
	encoded, err := json.Marshal(script)
	f.Check(err)
	var said strings.Builder
	cmd := exec.CommandContext(f.Context(), e2e.BinDir+"/probe", append([]string{"offline-agent", string(encoded)}, argv...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = f.Workspace, f.Env, &said
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
	}
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%v:\n%s", err, &said)
	}
	f.Check(json.Unmarshal(out, &last))
	return last
}

// offlineAgent is the side of runOffline inside the namespace.
func offlineAgent(args []string) error {
	var script scripted.Script
	if err := errors.Join(json.Unmarshal([]byte(args[0]), &script), raiseOwnLoopback()); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", offlineModel)
	if err != nil {
		return err
	}
	model := scripted.New(script)
	go func() { _ = http.Serve(listener, model) }() // It ends with the process.
	agent := exec.Command(args[1], args[2:]...)
	agent.Stdout, agent.Stderr = os.Stderr, os.Stderr
	if err := agent.Run(); err != nil {
		return err
	}
	for _, request := range slices.Backward(model.Requests()) {
		if request.Marker != "" {
			return json.NewEncoder(os.Stdout).Encode(request)
		}
	}
	return errors.New("the agent did not call the model")
}

// raiseOwnLoopback then keeps the capability for that from this goroutine's children.
func raiseOwnLoopback() error {
	runtime.LockOSThread()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request), unix.Close(fd),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
}
