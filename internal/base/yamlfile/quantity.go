package yamlfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration returns a positive time, written as for [time.ParseDuration].
func (n Node) Duration() (time.Duration, error) {
	text, err := n.Line()
	if err != nil {
		return 0, err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, n.mismatch("a time above zero with its unit, such as 90s, 30m or 1h30m")
	}
	return d, nil
}

// Time returns a moment, written as RFC 3339 says.
func (n Node) Time() (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.TrimSpace(n.raw.Value))
	if err != nil || t.IsZero() {
		return time.Time{}, n.mismatch("a date and time with its zone, such as 2030-01-31T17:00:00Z")
	}
	return t, nil
}

// Bytes returns a positive size. MB and its like count in thousands;
// MiB and M count in 1024s.
func (n Node) Bytes() (int64, error) {
	text, err := n.Line()
	if err != nil {
		return 0, err
	}
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	size := number * bytesPer(strings.ToLower(strings.TrimSpace(unit)))
	if err != nil || size < 1 || size >= math.MaxInt64 {
		return 0, n.mismatch("a size above zero with its unit, such as 512MiB or 8GiB")
	}
	return int64(size), nil
}

// bytesPer returns zero for what is no unit.
func bytesPer(unit string) float64 {
	if unit == "b" {
		return 1
	}
	for i, prefix := range []string{"k", "m", "g", "t"} {
		switch unit {
		case prefix, prefix + "i", prefix + "ib":
			return math.Pow(1024, float64(i+1))
		case prefix + "b":
			return math.Pow(1000, float64(i+1))
		}
	}
	return 0
}
