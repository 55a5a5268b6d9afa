package cron

import "time"

// Next returns the first due time strictly after the given one, in the
// schedule's zone.
//
// When the clocks change, a fixed time of day that is skipped is due once, at
// the instant of the change, and one that repeats is due only the first time.
// A schedule with a wildcard in its hour or minute follows real time: it is due
// whenever the clock shows a match.
func (s *Spec) Next(after time.Time) time.Time { return s.at(s.from(after.Unix() + 1)) }

// Due returns the due times from first to now, both included, oldest first. Of
// more than most, it returns the last. Its cost follows most, not the time passed.
func (s *Spec) Due(first, now time.Time, most int) []time.Time {
	if most <= 0 {
		return nil
	}
	low, end := first.Add(time.Second-1).Unix(), now.Unix()
	due, all := s.between(low, end, most)
	if all {
		return due
	}
	// Too many are due from low on, and not from high on.
	high := end
	for high-low > 1 {
		middle := low + (high-low)/2
		if _, all := s.between(middle, end, most); all {
			high = middle
		} else {
			low = middle
		}
	}
	due, _ = s.between(high, end, most)
	return due
}

// between returns up to most due times from start to end, and whether those are all.
func (s *Spec) between(start, end int64, most int) (due []time.Time, all bool) {
	for t := s.from(start); t <= end; t = s.from(t + 1) {
		if len(due) == most {
			return due, false
		}
		due = append(due, s.at(t))
	}
	return due, true
}

// from returns the first due time at or after t, both in Unix seconds. It takes
// one stretch between clock changes at a time.
func (s *Spec) from(t int64) int64 {
	if s.every > 0 {
		return t + (s.every-t%s.every)%s.every
	}
	for {
		start, end := s.at(t).ZoneBounds()
		offset := s.offset(t)
		reading := t + offset
		if s.fixed && !start.IsZero() {
			// Readings go on from where the clock stood before the change.
			stood := start.Unix() + s.offset(start.Unix()-1)
			if t == start.Unix() || reading < stood {
				reading = stood
			}
		}
		due := max(t, s.next(reading)-offset)
		stop := end.Unix()
		if stop <= t {
			// Past a zone's listed changes, ZoneBounds ends a leap year a day early.
			stop = t + 3600
		}
		if end.IsZero() || due < stop {
			return due
		}
		t = stop
	}
}

func (s *Spec) at(t int64) time.Time { return time.Unix(t, 0).In(s.zone) }

func (s *Spec) offset(t int64) int64 {
	_, seconds := s.at(t).Zone()
	return int64(seconds)
}
