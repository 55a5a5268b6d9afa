// Package e2e tests the built remit against the real kernel and real tools.
//
// The scripts in testdata/script cover a topic each; what needs signals,
// servers or a terminal is written in Go. Run as root, the package runs a
// second time as an ordinary user.
package e2e
