// Package install tests each way to install, and the first example.
package install
