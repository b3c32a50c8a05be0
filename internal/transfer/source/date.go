package source

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"hop/internal/platform/fault"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// dateParser reads the dates of one file.
type dateParser struct {
	zone  *time.Location
	order DateOrder
	// from1904 is set for a workbook that counts days from that year.
	from1904 bool
}

var (
	errDate = errors.New("is not a date; write it as 2024-01-31 or 2024-01-31 14:30:00")
	// errZone is the error of an abbreviation such as CST, which several zones use.
	errZone = errors.New("has an unclear time zone")

	timeOfDay   = regexp.MustCompile(`(?i)(?:T|,? +(?:at +)?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? *(?:([ap])\.?m\b\.?)? *(?:(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?)? *([a-z]{1,5})?(?: \(.*\))?$`)
	numericDate = regexp.MustCompile(`^(\d\d?)([/.-]) ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?:[ ,T]|$)`)
	dayNumber   = regexp.MustCompile(`^\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?$`)
	weekday     = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	ordinal     = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	datePunct   = strings.NewReplacer("-", " ", "/", " ", ".", " ", ",", " ", "年", " ", "月", " ", "日", " ", "Sept ", "Sep ")
)

// parse returns a time in whole seconds and UTC, or zero for a blank. A date
// without a time is the start of its day, or the end if asked.
func (c *dateParser) parse(cell string, endOfDay bool) (time.Time, error) {
	if isBlank(cell) || strings.HasPrefix(cell, "0000-00-00") {
		return time.Time{}, nil
	}
	t, dateOnly, err := c.read(cell)
	if err != nil || t.IsZero() {
		return time.Time{}, err
	}
	if dateOnly && endOfDay {
		t = t.AddDate(0, 0, 1)
	}
	t = t.UTC().Truncate(time.Second)
	if t.Year() < 1900 {
		return time.Time{}, errDate
	}
	// "Never" is often written as the last day of 9999, whose end JSON cannot hold.
	if last := time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC); t.After(last) {
		t = last
	}
	return t, nil
}

func (c *dateParser) read(cell string) (t time.Time, dateOnly bool, err error) {
	if len(cell) > 100 {
		return t, false, errDate
	}
	if len(cell) > 10 && cell[10] == 'T' {
		t, err = time.Parse(time.RFC3339, cell)
	} else {
		t, err = time.ParseInLocation(time.DateTime, cell, c.zone)
	}
	if err == nil {
		return t, false, nil
	}
	cell = norm.NFKC.String(cell)
	if dayNumber.MatchString(cell) {
		return c.readNumber(cell)
	}
	m := timeOfDay.FindStringSubmatch(cell)
	if m == nil {
		day, err := c.readDay(cell)
		return inZone(day, c.zone), true, err
	}
	day, err := c.readDay(strings.TrimSuffix(cell, m[0]))
	if err != nil {
		return t, false, err
	}
	hour, minute, second, half, sign, name := number(m[1]), number(m[2]), number(m[3]), strings.ToLower(m[4]), m[5], strings.ToUpper(m[8])
	if hour > 23 || minute > 59 || second > 59 || half != "" && hour > 12 || number(m[6]) > 14 || number(m[7]) > 59 {
		return t, false, errDate
	}
	if half != "" {
		hour %= 12
		if half == "p" {
			hour += 12
		}
	}
	wall := day.Add(time.Duration(hour*3600+minute*60+second) * time.Second)
	switch {
	case sign != "":
		return inZone(wall, time.FixedZone("", number(sign+"1")*(number(m[6])*3600+number(m[7])*60))), false, nil
	case name == "Z" || name == "UTC" || name == "GMT":
		return wall, false, nil
	case name == "":
		return inZone(wall, c.zone), false, nil
	}
	// The abbreviation counts only if the chosen zone uses it.
	t, err = time.ParseInLocation(time.DateTime+" MST", wall.Format(time.DateTime)+" "+name, c.zone)
	if err != nil || t.Location() != c.zone {
		return t, false, errZone
	}
	return t, false, nil
}

// readDay reads a date without a time, as midnight in UTC.
func (c *dateParser) readDay(text string) (time.Time, error) {
	layouts := []string{"2006 1 2", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2006 Jan 2", "2 Jan 06"}
	if numericDate.MatchString(text) {
		layouts = []string{"2 1 2006", "2 1 06"}
		if c.order == MonthFirst {
			layouts = []string{"1 2 2006", "1 2 06"}
		}
	}
	text = ordinal.ReplaceAllString(weekday.ReplaceAllString(text, ""), "$1")
	text = strings.Join(strings.Fields(datePunct.Replace(text)), " ")
	for _, layout := range layouts {
		if day, err := time.Parse(layout, text); err == nil {
			return day, nil
		}
	}
	return time.Time{}, errDate
}

// readNumber reads a spreadsheet's day number, 20240131, or Unix time in
// seconds or milliseconds. For any likely date their ranges lie far apart.
func (c *dateParser) readNumber(text string) (t time.Time, dateOnly bool, err error) {
	n, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64) // an overflow matches no case
	switch {
	case n == 0:
		return t, false, nil
	case 1e4 <= n && n < 3e6:
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if c.from1904 {
			epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		return inZone(time.Unix(epoch.Unix()+int64(math.Round(n*86400)), 0).UTC(), c.zone), n == math.Trunc(n), nil
	case 1e8 <= n && n < 1e11:
		return time.Unix(int64(n), 0), false, nil
	case 1e11 <= n && n < 1e13:
		return time.UnixMilli(int64(n)), false, nil
	}
	if t, err = time.ParseInLocation("20060102", text, c.zone); err != nil {
		return t, false, errDate
	}
	return t, true, nil
}

// inZone returns the time at which the zone's clocks show wall.
func inZone(wall time.Time, zone *time.Location) time.Time {
	return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
}

// number reads digits that a pattern has matched. None give 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// dateEvidence gathers what a file's dates show about their order.
type dateEvidence struct {
	dayFirst, monthFirst, open dateExample
}

// dateExample is the first date of some kind.
type dateExample struct {
	at   Place
	cell string
}

func (e *dateEvidence) add(c *dateParser, at Place, cell string) error {
	if cell == "" {
		return nil
	}
	if _, err := c.parse(cell, false); errors.Is(err, errZone) {
		return invalid("%v: %s has a time zone that hop cannot tell from its abbreviation; name it with --tz, such as --tz America/Chicago", at, fault.Quote(cell)).In("tz")
	}
	m := numericDate.FindStringSubmatch(norm.NFKC.String(cell))
	if m == nil {
		return nil
	}
	var kind *dateExample
	switch a, b := number(m[1]), number(m[3]); {
	case a > 31 || b > 31 || a > 12 && b > 12 || a == b || a*b == 0:
		return nil
	case a > 12:
		kind = &e.dayFirst
	case b > 12:
		kind = &e.monthFirst
	case m[2] == ".": // where dates have dots, the day comes first
		return nil
	default:
		kind = &e.open
	}
	if kind.cell == "" {
		*kind = dateExample{at, cell}
	}
	return nil
}

func (e *dateEvidence) order() (DateOrder, error) {
	const fix = "say which with --dates dmy or --dates mdy"
	switch day, month := e.dayFirst, e.monthFirst; {
	case day.cell != "" && month.cell != "":
		return "", invalid("%v has the day first (%s), but %v has the month first (%s); correct the file, or %s", day.at, fault.Quote(day.cell), month.at, fault.Quote(month.cell), fix).In("dates")
	case month.cell != "":
		return MonthFirst, nil
	case day.cell == "" && e.open.cell != "":
		return "", invalid("%v: %s could have the day or the month first; %s", e.open.at, fault.Quote(e.open.cell), fix).In("dates")
	}
	return DayFirst, nil
}
