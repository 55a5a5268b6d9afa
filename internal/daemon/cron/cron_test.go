package cron

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type fataler interface{ Fatal(...any) }

func parse(t fataler, expr, zone string) *Spec {
	s, err := Parse(expr, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const minutes = "2006-01-02T15:04Z07:00"

func instant(t fataler, text string) time.Time {
	at, err := time.Parse(minutes, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, expr, zone, times string }{
		{"skipped", "30 2 * * *", "Europe/Berlin", "2026-03-28T02:30+01:00 2026-03-29T03:00+02:00 2026-03-30T02:30+02:00"},
		{"several skipped", "0,30 2,3 * * *", "Europe/Berlin", "2026-03-29T01:00+01:00 2026-03-29T03:00+02:00 2026-03-29T03:30+02:00"},
		{"repeated", "30 2 * * *", "Europe/Berlin", "2026-10-24T02:30+02:00 2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		{"within the repeat", "30 1 * * *", "America/New_York", "2026-11-01T01:10-05:00 2026-11-02T01:30-05:00"},
		{"hourly forward", "30 * * * *", "America/New_York", "2026-03-08T01:30-05:00 2026-03-08T03:30-04:00"},
		{"hourly back", "@hourly", "America/New_York", "2026-11-01T00:00-04:00 2026-11-01T01:00-04:00 2026-11-01T01:00-05:00 2026-11-01T02:00-05:00"},
		{"wildcard minute", "*/30 2 * * *", "Europe/Berlin", "2026-10-25T02:30+02:00 2026-10-25T02:00+01:00"},
		{"half an hour forward", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03T02:15+10:30 2026-10-04T02:30+11:00 2026-10-05T02:15+11:00"},
		{"half an hour back", "45 1 * * *", "Australia/Lord_Howe", "2026-04-04T01:45+11:00 2026-04-05T01:45+11:00 2026-04-06T01:45+10:30"},
		{"no midnight", "@daily", "America/Santiago", "2024-09-07T00:00-04:00 2024-09-08T01:00-03:00 2024-09-09T00:00-03:00"},
		{"two midnights", "@daily", "America/Havana", "2024-11-02T00:00-04:00 2024-11-03T00:00-04:00 2024-11-04T00:00-05:00"},
		{"a lost day", "0 12 * * *", "Pacific/Apia", "2011-12-29T12:00-10:00 2011-12-31T00:00+14:00 2011-12-31T12:00+14:00"},
		{"leap day", "0 0 29 feb *", "Europe/Berlin", "2092-03-01T00:00+01:00 2096-02-29T00:00+01:00 2104-02-29T00:00+01:00"},
		{"end of a leap year", "0 12 * * *", "Europe/Berlin", "2040-12-30T12:00+01:00 2040-12-31T12:00+01:00 2041-01-01T12:00+01:00"},
		{"seven", "0 0 * * 7", "", "2026-06-01T00:00Z 2026-06-07T00:00Z 2026-06-14T00:00Z"},
		{"range to seven", "0 0 * * 3-7/2", "", "2026-06-01T00:00Z 2026-06-03T00:00Z 2026-06-05T00:00Z 2026-06-07T00:00Z 2026-06-10T00:00Z"},
		{"step past seven", "0 0 * * 2-7/2", "", "2026-06-04T00:00Z 2026-06-06T00:00Z 2026-06-09T00:00Z"},
		{"range to Sunday", "0 0 * * SAT-SUN", "", "2026-06-01T00:00Z 2026-06-06T00:00Z 2026-06-07T00:00Z 2026-06-13T00:00Z"},
		{"either day", "0 0 10 * mon", "", "2026-06-01T00:00Z 2026-06-08T00:00Z 2026-06-10T00:00Z"},
		{"seconds first", "0 5 4 * * *", "", "2026-06-01T00:00Z 2026-06-01T04:05Z"},
		{"period", "@every 7m", "Asia/Kolkata", "1970-01-01T05:31+05:30 1970-01-01T05:37+05:30 1970-01-01T05:44+05:30"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, times := parse(t, c.expr, c.zone), strings.Fields(c.times)
			for i, want := range times[1:] {
				if got := s.Next(instant(t, times[i])); got.Format(minutes) != want || got.Second() != 0 {
					t.Errorf("after %s: got %v, want %s", times[i], got, want)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "0 fields"},
		{"* * * *", "", "4 fields"},
		{"60 * * * * *", "", "second field"},
		{"*/0 * * * *", "", "minute field"},
		{", * * * *", "", "minute field"},
		{"*-5 * * * *", "", "minute field"},
		{"0 24 * * *", "", "hour field"},
		{"0 0 0 * *", "", "day of month field"},
		{"0 0 * smarch *", "", "the month field"},
		{"0 0 * * 8", "", "day of week field"},
		{"0 0 * * 1-7/0", "", "day of week field"},
		{"0 0 * * 7-", "", "day of week field"},
		{"0 0 30 2 *", "", "never fires"},
		{"TZ=UTC", "", "schedule's zone"},
		{"CRON_TZ=UTC 0 0 * * *", "", "schedule's zone"},
		{"@reboot", "", "shorthand"},
		{"@every", "", "whole seconds"},
		{"@every 0s", "", "whole seconds"},
		{"@every 1500ms", "", "whole seconds"},
		{strings.Repeat("1,", 100) + "1 * * * *", "", "shorten it to 200"},
		{"@daily", "Local", "differs between machines"},
		{"@daily", "Mars/Olympus", "not known"},
	} {
		if _, err := Parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q in %q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestDueAfterYears(t *testing.T) {
	now := instant(t, "2026-06-01T00:00Z")
	for expr, last := range map[string]time.Time{
		"* * * * * *":   now,
		"@every 1s":     now,
		"* * * * jan *": instant(t, "2026-02-01T00:00+01:00").Add(-time.Second),
	} {
		s := parse(t, expr, "Europe/Berlin")
		want := []time.Time{last.Add(-2 * time.Second), last.Add(-time.Second), last}
		if got := s.Due(now.AddDate(-40, 0, 0), now, 3); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Errorf("%s: got %v, want %v", expr, got, want)
		}
		if got := slices.Concat(s.Due(last, now, 0), s.Due(last.Add(1), now, 3)); len(got) != 0 {
			t.Errorf("%s: got %v, want none", expr, got)
		}
	}
}

// TestAgainstAWatchedClock compares with looking at the clock once a minute.
func TestAgainstAWatchedClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana"}).Draw(t, "zone")
		minute, hour := rapid.IntRange(0, 59).Draw(t, "minute"), rapid.SampledFrom([]int{-1, 0, 1, 2, 3, 23}).Draw(t, "hour")
		s := parse(t, strings.Replace(fmt.Sprintf("%d %d * * *", minute, hour), "-1", "*", 1), zone)
		matches := func(r time.Time) bool { return r.Minute() == minute && (hour < 0 || r.Hour() == hour) }
		reading := func(at time.Time) time.Time {
			_, offset := at.In(s.zone).Zone()
			return at.UTC().Add(time.Duration(offset) * time.Second)
		}
		month := rapid.SampledFrom([]time.Month{time.February, time.July}).Draw(t, "month")
		_, change := time.Date(rapid.IntRange(2020, 2060).Draw(t, "year"), month, 1, 0, 0, 0, 0, s.zone).ZoneBounds()
		first, now := change.Add(-30*time.Hour), change.Add(30*time.Hour)

		var want []time.Time
		highest := reading(first.Add(-time.Minute))
		for at := first; !at.After(now); at = at.Add(time.Minute) {
			passed := false
			for highest.Before(reading(at)) {
				highest = highest.Add(time.Minute)
				passed = passed || matches(highest)
			}
			if hour >= 0 && passed || hour < 0 && matches(reading(at)) {
				want = append(want, at)
			}
		}
		most := rapid.IntRange(1, 70).Draw(t, "most")
		if got := s.Due(first, now, most); !slices.EqualFunc(got, want[max(0, len(want)-most):], time.Time.Equal) {
			t.Fatalf("got %v, want the last of %v", got, want)
		}
		after := change.Add(time.Duration(rapid.Int64Range(-2*3600e3, 2*3600e3).Draw(t, "milliseconds")) * time.Millisecond)
		if got, next := s.Next(after), want[slices.IndexFunc(want, after.Before)]; !got.Equal(next) {
			t.Fatalf("after %v: got %v, want %v", after, got, next)
		}
	})
}

// FuzzParse wants a schedule that is accepted to move on, and Due to agree with Next.
func FuzzParse(f *testing.F) {
	for _, expr := range []string{"30 2 * * *", "*/7 1-5 0 29 feb ?", "0 0 * * 3-7/2,sat-sun", "@weekly", "@every 90s", "0 0 30 2 *"} {
		f.Add(expr, "Europe/Berlin", uint32(1774746000))
	}
	f.Fuzz(func(t *testing.T, expr, zone string, start uint32) {
		s, err := Parse(expr, zone)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error has two lines: %v", err)
			}
			return
		}
		times := []time.Time{time.Unix(int64(start), 0)}
		for i := range 3 {
			times = append(times, s.Next(times[i]))
			if !times[i+1].After(times[i]) {
				t.Fatalf("the times are %v", times)
			}
		}
		if got := s.Due(times[1], times[3], 2); !slices.EqualFunc(got, times[2:], time.Time.Equal) {
			t.Fatalf("got %v, want %v", got, times[2:])
		}
	})
}
