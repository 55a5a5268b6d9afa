//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os"
)

// ErrUnsupported is nil where remit can confine commands.
var ErrUnsupported = errors.New("remit confines commands on Linux only: run it in a Linux virtual machine or in WSL 2")

// A Sandbox cannot exist on this system.
type Sandbox struct{}

// KeepWarm does nothing.
func KeepWarm(int) (stop func()) { return func() {} }

// StartAhead does nothing.
func StartAhead() (stop func()) { return func() {} }

// Start returns a sandbox that refuses to run.
func Start(string) *Sandbox { return &Sandbox{} }

// Configure refuses.
func (*Sandbox) Configure(Spec) error { return ErrUnsupported }

// Run refuses.
func (*Sandbox) Run(context.Context, Host) (Result, error) { return Result{}, ErrUnsupported }

// Close does nothing.
func (*Sandbox) Close() {}

// ForwardedSignals returns a channel that stays silent.
func ForwardedSignals() <-chan os.Signal { return nil }

// WithDefaults changes nothing.
func WithDefaults(l Limits) Limits { return l }

// DiscardInput does nothing.
func DiscardInput(*os.File) {}
