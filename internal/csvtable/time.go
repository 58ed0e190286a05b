package csvtable

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// maxSeconds keeps times, and differences of them, inside a time.Duration.
const maxSeconds = 4e9

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
	"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "usec": time.Microsecond, "microseconds": time.Microsecond,
	"ns": time.Nanosecond, "nsec": time.Nanosecond, "nanoseconds": time.Nanosecond,
	"min": time.Minute, "minutes": time.Minute,
}

// TimeUnit returns the length of a unit of time, such as "ms", or zero if it knows none of that name.
func TimeUnit(name string) time.Duration { return timeUnits[strings.ToLower(name)] }

var (
	date        = regexp.MustCompile(`^\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}$`)
	spelledDate = regexp.MustCompile(`^[\pL\d ,./-]+\d{4},?$`)
	// clock matches a date or a count of days, hours, minutes, seconds, a half of the day and a zone. Minutes and seconds are required.
	clock = regexp.MustCompile(`^(?:(.*?)[ T_]+)?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?) ?([AaPp][Mm])? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?$`)

	errNotTime = errors.New("which is neither a number nor a date and time")
)

// Time reads cell i of a row: a number in the given unit, a number with a unit of
// its own, a time of day, or a date and time. A date that starts with its year
// gives Unix time. Other times count from the first row's midnight.
func (t *Table) Time(cells []string, i int, unit time.Duration) (time.Duration, error) {
	text := strings.TrimSpace(cells[i])
	if strings.Contains(text, ":") {
		at, err := t.calendar.read(text)
		if err != nil {
			return 0, t.cellError(cells, i, err)
		}
		return at, nil
	}
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	if own := TimeUnit(text[len(number):]); own != 0 {
		text, unit = strings.TrimSpace(number), own
	}
	value, err := t.parse(text, i)
	seconds := value * unit.Seconds()
	switch {
	case errors.Is(err, errNotNumber):
		return 0, t.cellError(cells, i, errNotTime)
	case err != nil:
		return 0, t.cellError(cells, i, err)
	case math.IsNaN(value):
		return 0, errors.New("time is empty")
	case math.Abs(seconds) > maxSeconds:
		return 0, fmt.Errorf("time is %g, which is too large to be in %s: give its unit in the header, as in time [us]", value, unitNames[unit])
	}
	// Nanoseconds since 1970 have more digits than a float64.
	if value > 1<<53 {
		if count, err := strconv.ParseInt(text, 10, 64); err == nil {
			return time.Duration(count) * unit, nil
		}
	}
	whole, fraction := math.Modf(value)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}

var unitNames = map[time.Duration]string{
	time.Minute: "minutes", time.Second: "seconds", time.Millisecond: "milliseconds", time.Microsecond: "microseconds", time.Nanosecond: "nanoseconds",
}

// calendar follows the day that a column of times is in.
type calendar struct {
	date     string
	midnight time.Duration
	last     time.Duration // since midnight
}

func (c *calendar) read(text string) (time.Duration, error) {
	parts := clock.FindStringSubmatch(text)
	if parts == nil {
		return 0, errNotTime
	}
	on, hours, minutes, seconds, half, zone := parts[1], cmp.Or(parts[2], "0"), parts[3], parts[4], strings.ToUpper(parts[5]), parts[6]
	if parts[2] == "" && (on != "" || half != "") {
		return 0, errors.New("which lacks its seconds: save the times in full")
	}
	at, err := time.ParseDuration(hours + "h" + minutes + "m" + strings.Replace(seconds, ",", ".", 1) + "s")
	if err != nil || at.Seconds() > maxSeconds {
		return 0, errNotTime
	}
	if half != "" {
		at %= day / 2
	}
	if half == "PM" {
		at += day / 2
	}
	wraps := day
	if parts[2] == "" {
		wraps = time.Hour
	}
	if err := c.turn(on, c.last-at > wraps*9/10, wraps); err != nil {
		return 0, err
	}
	c.last = at
	if offset, err := time.Parse("-0700", strings.Replace(zone, ":", "", 1)); err == nil {
		_, east := offset.Zone()
		at -= time.Duration(east) * time.Second
	}
	return c.midnight + at, nil
}

// turn moves to the day of a row. Where the order of day and month is unknown,
// or there is no date, it goes by the clock starting again.
func (c *calendar) turn(on string, wrapped bool, by time.Duration) error {
	if on == c.date && (on != "" || !wrapped) {
		return nil
	}
	count, counted := strings.CutSuffix(strings.TrimSuffix(on, "s"), " day")
	days, notDays := strconv.ParseInt(count, 10, 16)
	midnight, notISO := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(on))
	switch {
	case counted && notDays == nil:
		c.midnight = time.Duration(days) * day
	case notISO == nil && math.Abs(float64(midnight.Unix())) < maxSeconds:
		c.midnight = time.Duration(midnight.UnixNano())
	case on != "" && !date.MatchString(on) && !spelledDate.MatchString(on):
		return errNotTime
	case on == "" || c.date != "":
		c.midnight += by
	}
	c.date = on
	return nil
}
