// Package e2e supports the tests of the built remit against the real kernel and real tools.
//
// Each folder here tests one area, and builds and needs only what that area
// uses. Its TestMain calls [Main], and a test starts with [NewFixture]. The
// scripts in an area's testdata/script cover a topic each; what needs signals,
// servers or a terminal is written in Go.
//
// Started by root, an area's tests run as an ordinary user. See [Suite] for those that root runs first.
package e2e
