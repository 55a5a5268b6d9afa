package cron

import (
	"math/bits"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// A calendar matches the readings of a wall clock, and knows nothing of zones.
// A reading is counted in seconds, as if it were Unix time.
type calendar struct{ fields *robfig.SpecSchedule }

// star is the bit by which the parser marks a field that is a plain *.
const star = 1 << 63

// next returns the first reading at or after from that matches.
func (c calendar) next(from int64) int64 {
	for {
		t := time.Unix(from, 0).UTC()
		hour, minute, second := t.Clock()
		h, m, s := gap(c.fields.Hour, hour, 24), gap(c.fields.Minute, minute, 60), gap(c.fields.Second, second, 60)
		switch {
		case !c.matchesDay(t):
			from += int64((24-hour)*3600 - minute*60 - second)
		case h > 0:
			from += int64(h*3600 - minute*60 - second)
		case m > 0:
			from += int64(m*60 - second)
		case s > 0:
			from += int64(s)
		default:
			return from
		}
	}
}

// gap returns how far it is from value to the field's next one, or to its end.
func gap(field uint64, value, end int) int {
	return min(bits.TrailingZeros64(field>>value), end-value)
}

func (c calendar) matchesDay(t time.Time) bool {
	_, month, day := t.Date()
	if c.fields.Month&(1<<month) == 0 {
		return false
	}
	byDate, byWeekday := c.fields.Dom&(1<<day) != 0, c.fields.Dow&(1<<t.Weekday()) != 0
	if (c.fields.Dom|c.fields.Dow)&star != 0 {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

// hasDay reports whether any day matches, for which one leap year is enough.
func (c calendar) hasDay() bool {
	for day := range 366 {
		if c.matchesDay(time.Date(2000, time.January, 1+day, 0, 0, 0, 0, time.UTC)) {
			return true
		}
	}
	return false
}
