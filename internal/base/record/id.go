package record

import (
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// idAlphabet is Crockford's base 32, which sorts in order and cannot spell "last".
const idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

const idLength = 16

// idClock keeps the IDs of one process in order within one tick.
var idClock struct {
	sync.Mutex
	tick int64
}

// NewID returns 16 characters that sort by time: 50 bits count ticks of 8 µs,
// and 30 random bits part the processes that share a tick. An ID is no secret.
func NewID() string {
	idClock.Lock()
	idClock.tick = max(idClock.tick+1, time.Now().UnixMicro()/8)
	tick := idClock.tick
	idClock.Unlock()

	var id [idLength]byte
	encodeID(id[:10], tick)
	encodeID(id[10:], rand.Int64())
	return string(id[:])
}

// FirstID returns what sorts after every ID from before a time, and before every later one.
func FirstID(at time.Time) string {
	var id [10]byte
	encodeID(id[:], min(max(at.UnixMicro()/8, 0), 1<<50-1))
	return string(id[:])
}

func encodeID(digits []byte, n int64) {
	for i := len(digits) - 1; i >= 0; i-- {
		digits[i] = idAlphabet[n%32]
		n /= 32
	}
}

// isIDPart reports whether s could be an ID or a piece of one.
func isIDPart(s string) bool {
	return s != "" && len(s) <= idLength && strings.Trim(s, idAlphabet) == ""
}

func isID(s string) bool { return len(s) == idLength && isIDPart(s) }
