package wire

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"sync"

	"github.com/remit/remit/internal/base/release"
)

// The descriptors with which init starts.
const (
	// ChannelFD is init's end of the socket pair that joins it to the host.
	ChannelFD = 3 + iota
	// InitFD is init's own program file, by which it was started.
	InitFD
	// HostProgramFD is the host's program file, which a command may ask to run.
	HostProgramFD
)

// The first of init's arguments. The user's uid and gid follow.
const (
	WithNamespaces    = "namespaces"
	WithoutNamespaces = "no-namespaces"
)

// A Hello is init's first message. The host starts no command until it has one that matches its own.
type Hello struct {
	// Release is empty in a build that does not know it.
	Release string
	// Protocol is a sum of the types that the two exchange.
	Protocol uint64
}

// OwnHello describes this program's build.
var OwnHello = sync.OnceValue(func() Hello {
	sum := fnv.New64()
	describe(sum, reflect.TypeFor[struct {
		Spec
		Message
	}](), map[reflect.Type]bool{})
	return Hello{Release: release.Known(), Protocol: sum.Sum64()}
})

// Matches reports whether two builds can work together.
func (h Hello) Matches(other Hello) bool {
	return h.Protocol == other.Protocol && (h.Release == other.Release || h.Release == "" || other.Release == "")
}

// describe writes the kinds and field names of t and of all the types within it.
func describe(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprintln(w, t.Kind())
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				fmt.Fprintln(w, field.Name)
				describe(w, field.Type, seen)
			}
		}
	case reflect.Map, reflect.Slice, reflect.Array, reflect.Pointer:
		describe(w, t.Elem(), seen)
	default:
	}
}
