package cli

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"hop/internal/links"
)

func TestExpiryTimes(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"UTC", "7d", "2026-03-08T12:00:00Z"},
		{"UTC", "2027-01-31T18:00:00+02:00", "2027-01-31T16:00:00Z"},
		{"Europe/Berlin", "2026-03-29", "2026-03-29T22:00:00Z"},
		// The next day has no midnight there: it starts at one o'clock.
		{"America/Santiago", "2026-09-05", "2026-09-06T04:00:00Z"},
		{"Africa/Cairo", "2026-04-23", "2026-04-23T22:00:00Z"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parseTime(c.text, time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).In(zone), 1)
		if err != nil || got.UTC().Format(time.RFC3339) != c.want {
			t.Errorf("%s in %s is %v, %v; want %s", c.text, c.zone, got.UTC(), err, c.want)
		}
	}
}

func TestEveryFieldOfALinkHasAFlag(t *testing.T) {
	set := pflag.NewFlagSet("link", pflag.ContinueOnError)
	flags := new(program).newLinkFlags(set)
	// A flag names its field even when it refuses the value.
	set.VisitAll(func(f *pflag.Flag) { _ = f.Value.Set("") })
	for field := range reflect.TypeFor[links.Fields]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		// The URL is an argument, and the tags are collected apart.
		if _, ok := flags.fields[name]; !ok && name != "url" && name != "tags" {
			t.Errorf("no flag in linkflags.go sets %s", name)
		}
	}
}
