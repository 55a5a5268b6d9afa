// Package cron says when a schedule is due, in a time zone and across its clock
// changes.
//
// Call [Parse], then [Spec.Next] for the coming due time or [Spec.Due] for those
// that have passed.
package cron

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without zone files

	robfig "github.com/robfig/cron/v3"
)

// maxLength is the most bytes in an expression, and in the name of a zone.
const maxLength = 200

// A Spec is a schedule. It is safe for concurrent use.
type Spec struct {
	zone *time.Location
	// every is the period in seconds of an @every schedule, which has no calendar.
	every int64
	calendar
	// fixed is set if the schedule names times of day, and so is not to lose or
	// gain a run when the clocks change.
	fixed bool
}

// Parse reads a schedule in an IANA time zone, or in UTC if zone is empty. It is
// one of:
//
//   - five fields (minute, hour, day of month, month, day of week), or six with
//     seconds first. If both day fields are other than *, either may match;
//   - @yearly, @annually, @monthly, @weekly, @daily, @midnight or @hourly;
//   - @every and a whole number of seconds, such as 90s or 2h. Periods count from
//     the Unix epoch, so that all machines agree.
func Parse(expr, zone string) (*Spec, error) {
	if len(expr) > maxLength {
		return nil, fmt.Errorf("the cron expression has %d bytes: shorten it to %d", len(expr), maxLength)
	}
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	s := &Spec{zone: location}
	switch words := strings.Fields(strings.ToLower(expr)); {
	case strings.Contains(expr, "TZ="):
		err = errors.New("a time zone has no place in it: give that as the schedule's zone")
	case len(words) > 0 && words[0] == "@every":
		s.every, err = parsePeriod(strings.Join(words[1:], " "))
	case len(words) > 0 && words[0][0] == '@':
		err = s.parseShorthand(strings.Join(words, " "))
	default:
		err = s.parseFields(words)
	}
	if err != nil {
		return nil, fmt.Errorf("cron expression %q: %w", expr, err)
	}
	return s, nil
}

func loadZone(name string) (*time.Location, error) {
	const remedy = `use a name such as "Europe/Berlin" or "UTC"`
	if strings.EqualFold(name, "Local") || strings.HasSuffix(name, "localtime") {
		return nil, fmt.Errorf("zone %.60q differs between machines: %s", name, remedy)
	}
	if len(name) <= maxLength {
		if location, err := time.LoadLocation(name); err == nil {
			return location, nil
		}
	}
	return nil, fmt.Errorf("zone %.60q is not known: %s", name, remedy)
}

func parsePeriod(text string) (seconds int64, err error) {
	period, err := time.ParseDuration(text)
	if err != nil || period < time.Second || period%time.Second != 0 {
		return 0, errors.New("@every needs whole seconds, at least one: write a period such as 30s, 15m or 2h30m")
	}
	return int64(period / time.Second), nil
}

func (s *Spec) parseShorthand(name string) error {
	parsed, err := robfig.NewParser(robfig.Descriptor).Parse(name)
	fields, ok := parsed.(*robfig.SpecSchedule)
	if err != nil || !ok {
		return errors.New("no such shorthand: use @yearly, @monthly, @weekly, @daily, @hourly or @every")
	}
	s.calendar, s.fixed = calendar{fields}, name != "@hourly"
	return nil
}

func (s *Spec) parseFields(words []string) error {
	if len(words) == 5 {
		words = slices.Insert(words, 0, "0")
	}
	if len(words) != 6 {
		return fmt.Errorf("it has %d fields: give minute, hour, day of month, month and day of week, or six with seconds first", len(words))
	}
	fields := slices.Clone(words)
	fields[5] = sundayAsZero(fields[5])
	var all robfig.ParseOption
	for i, f := range []struct {
		option       robfig.ParseOption
		name, values string
	}{
		{robfig.Second, "second", "0-59"},
		{robfig.Minute, "minute", "0-59"},
		{robfig.Hour, "hour", "0-23"},
		{robfig.Dom, "day of month", "1-31"},
		{robfig.Month, "month", "1-12 or jan-dec"},
		{robfig.Dow, "day of week", "0-7 or sun-sat"},
	} {
		if !isField(f.option, fields[i]) {
			return fmt.Errorf("the %s field %q is not valid: use * or %s, with lists (a,b), rising ranges (a-b) and steps (*/n)", f.name, words[i], f.values)
		}
		all |= f.option
	}
	parsed, err := robfig.NewParser(all).Parse(strings.Join(fields, " "))
	if err != nil {
		return err
	}
	s.calendar = calendar{parsed.(*robfig.SpecSchedule)}
	s.fixed = !isWildcard(fields[1]) && !isWildcard(fields[2])
	if !s.hasDay() {
		return errors.New("it never fires, as none of its months has such a day: change the day of month or the month field")
	}
	return nil
}

func isWildcard(field string) bool { return strings.ContainsAny(field, "*?") }

// isField also refuses what the parser would drop: an empty item, and the end
// of a range that starts with a wildcard.
func isField(option robfig.ParseOption, field string) bool {
	if slices.Contains(strings.Split(field, ","), "") || strings.Contains(field, "*-") || strings.Contains(field, "?-") {
		return false
	}
	_, err := robfig.NewParser(option).Parse(field)
	return err == nil
}

// sundayAsZero rewrites a day of week field for the parser, whose week ends on
// Saturday. It leaves what is not valid for the parser to refuse.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, stepText, stepped := strings.Cut(item, "/")
		from, to, _ := strings.Cut(span, "-")
		step, err := strconv.Atoi(stepText)
		if !stepped {
			step, err = 1, nil
		}
		first := weekday(from)
		endsWeek := cmp.Or(to, span) == "7" || to == "sun" && first > 0
		if err != nil || step < 1 || first < 0 || !endsWeek {
			continue
		}
		var days []string
		for day := first; day <= 7; day += min(step, 8) {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// weekday returns 0 to 7, or -1 for what is no day.
func weekday(text string) int {
	if n, err := strconv.Atoi(text); err == nil && n <= 7 {
		return n
	}
	return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, text)
}
