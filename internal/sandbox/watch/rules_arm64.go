//go:build linux

package watch

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

func legacyRules(bool) []rule { return nil }
