package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/remit/remit/internal/base/state"
)

// ErrNoDispatcher means that nothing names a dispatcher.
var ErrNoDispatcher = errors.New("no dispatcher is running here: start remitd, or name one with --url or REMIT_URL")

// Find returns a client of the dispatcher at flagURL, else at $REMIT_URL, else
// at the address that a running remitd left in the state folder. The token is
// $REMIT_TOKEN, else the one that remitd generated, which goes only to the
// address that it left or to loopback.
func Find(getenv func(string) string, flagURL string) (*Client, error) {
	address, token := cmp.Or(flagURL, getenv("REMIT_URL")), getenv("REMIT_TOKEN")
	if address != "" && token != "" {
		return New(address, token)
	}
	dirs, err := state.Find(getenv)
	if err != nil {
		return nil, err
	}
	local, err := readLine(dirs.URLFile())
	if err != nil {
		return nil, err
	}
	address = cmp.Or(address, local)
	if address == "" {
		return nil, ErrNoDispatcher
	}
	if token != "" {
		return New(address, token)
	}
	if token, err = readLine(dirs.TokenFile()); err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("there is no token for the dispatcher: set REMIT_TOKEN")
	}
	c, err := New(address, token)
	if err == nil && !c.loopback && c.url != strings.TrimRight(local, "/") {
		return nil, fmt.Errorf("the token in %s is not sent to %s: set REMIT_TOKEN to a token of that dispatcher", dirs.TokenFile(), c.url)
	}
	return c, err
}

// readLine takes a missing file for an empty one.
func readLine(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: mend that, or set REMIT_URL and REMIT_TOKEN", err)
	}
	return strings.TrimSpace(string(data)), nil
}
