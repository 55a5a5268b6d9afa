// Package sandbox tests what a confined command can and cannot do, at each level.
package sandbox
