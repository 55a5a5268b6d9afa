// Package toolchain tests real compilers, package managers and git in the sandbox.
package toolchain
