package store_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/store"
)

// packedLinks pins the stored format: these bytes must unpack in every release.
func packedLinks() map[string]store.Link {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	const head = "\x01\x01\x02\x03\x04\x05\x06\x07\x08"
	return map[string]store.Link{
		head + "\x00\x00\x01\x80\xa9\xa1\x9a\x0d\x00\x00\x00\x01\x07aB3xY9z\x00\x14https://example.com/\x00\x00": {
			ID: 0x0102030405060708, Version: 1, CreatedAt: at, UpdatedAt: at,
			Codes: []store.Code{{Text: "aB3xY9z"}}, URL: "https://example.com/",
		},
		"\x02" + head[1:] + "\x00\x00\x01\x80\xa9\xa1\x9a\x0d\x00\x00\x03ada\x04acme\x01\x01x\x00\x01u\x00\x00": {
			ID: 0x0102030405060708, Version: 1, CreatedAt: at, UpdatedAt: at,
			Owner: "ada", Workspace: "acme", Codes: []store.Code{{Text: "x"}}, URL: "u",
		},
		head + "\x02\x01\xac\x02\x80\xa9\xa1\x9a\x0d\x78\x0bexample.com\x03ada\x02\x02é\x01\x01x\x00\x01u\x01T\x02\x01b\x01a" +
			`{"metadata":{"z":"<","a":1.0},"startsAt":"2026-03-01T12:00:00Z","expiresAt":"2026-03-01T12:00:00Z","fallbackUrl":"f",` +
			`"maxClicks":3,"passwordHash":"h","confirm":true,"forwardQuery":true,"forwardPath":true,"redirectStatus":308,` +
			`"rules":[{"if":{"countries":["DE"],"devices":["d"],"systems":["s"],"languages":["l"],"referrers":["r"],"query":{"k":"v"},` +
			`"after":"2026-03-01T12:00:00Z","before":"2026-03-01T12:00:00Z"},"url":"r"}],"variants":[{"name":"n","url":"v","weight":2}],` +
			`"preview":{"title":"t","description":"d","image":"i"}}`: {
			ID: 0x0102030405060708, Version: 300, CreatedAt: at, UpdatedAt: at.Add(time.Minute), State: store.Deleted, Quarantined: true,
			Domain: "example.com", Owner: "ada", Codes: []store.Code{{Text: "é", Alias: true}, {Text: "x"}}, URL: "u", Title: "T", Tags: []string{"b", "a"},
			Options: store.Options{
				Metadata: json.RawMessage(`{"z":"<","a":1.0}`), StartsAt: at, ExpiresAt: at, FallbackURL: "f",
				MaxClicks: 3, PasswordHash: "h", Confirm: true, ForwardQuery: true, ForwardPath: true, RedirectStatus: 308,
				Rules: []store.Rule{{URL: "r", If: store.Condition{
					Countries: []string{"DE"}, Devices: []string{"d"}, Systems: []string{"s"}, Languages: []string{"l"},
					Referrers: []string{"r"}, Query: map[string]string{"k": "v"}, After: &at, Before: &at,
				}}},
				Variants: []store.Variant{{Name: "n", URL: "v", Weight: 2}},
				Preview:  store.Preview{Title: "t", Description: "d", Image: "i"},
			},
		},
	}
}

func TestPackedLinkFormat(t *testing.T) {
	for want, link := range packedLinks() {
		if got, err := store.AppendLink([]byte("kept"), &link); err != nil || string(got) != "kept"+want {
			t.Errorf("packed as %q, %v\nwant %q", got, err, want)
		}
		data := []byte(want)
		got, err := store.UnpackLink(data)
		clear(data) // the link must not share it
		if diff := cmp.Diff(link, got); err != nil || diff != "" {
			t.Errorf("unpacked with error %v (-want +got):\n%s", err, diff)
		}
	}
}

func TestDamagedLinkIsRefused(t *testing.T) {
	for packed, link := range packedLinks() {
		link.Options = store.Options{}
		bare, err := store.AppendLink(nil, &link)
		if err != nil {
			t.Fatal(err)
		}
		damaged := []string{"\x03" + packed[1:], packed[:9] + "\x04" + packed[10:], packed + "x"}
		for n := range len(packed) {
			if n != len(bare) { // which is a whole link without options
				damaged = append(damaged, packed[:n])
			}
		}
		for _, data := range damaged {
			if _, err := store.UnpackLink([]byte(data)); !errors.Is(err, store.ErrCorrupt) {
				t.Errorf("%q gave %v", data, err)
			}
		}
	}
}

func TestLinkThatCannotBePacked(t *testing.T) {
	for _, options := range []store.Options{{Metadata: []byte("{")}, {ExpiresAt: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}} {
		if _, err := store.AppendLink(nil, &store.Link{Options: options}); err == nil {
			t.Errorf("%+v was packed", options)
		}
	}
}

func TestLinkSurvivesPacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string { return rapid.String().Draw(t, label) }
		moment := func(label string) time.Time {
			return time.Unix(rapid.Int64Range(-1<<35, 1<<37).Draw(t, label), 0).UTC()
		}
		want := store.Link{
			ID: store.LinkID(rapid.Uint64().Draw(t, "id")), Version: rapid.Uint64().Draw(t, "version"),
			Domain: text("domain"), Owner: store.Owner(text("owner")), URL: text("url"), Title: text("title"),
			Codes: rapid.SliceOfN(rapid.Make[store.Code](), 1, 200).Draw(t, "codes"),
			Tags:  append([]string(nil), rapid.SliceOf(rapid.String()).Draw(t, "tags")...),
			State: store.State(rapid.IntRange(0, 3).Draw(t, "state")), Quarantined: rapid.Bool().Draw(t, "quarantined"),
			CreatedAt: moment("created"), UpdatedAt: moment("updated"),
		}
		if rapid.Bool().Draw(t, "options") {
			want.Options = store.Options{ExpiresAt: moment("expires"), FallbackURL: text("fallback"), MaxClicks: rapid.Uint64().Draw(t, "clicks")}
		}
		packed, err := store.AppendLink(nil, &want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := store.UnpackLink(packed); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func FuzzUnpackLink(f *testing.F) {
	for packed := range packedLinks() {
		f.Add([]byte(packed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		link, err := store.UnpackLink(data)
		if err != nil {
			if !errors.Is(err, store.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		// What was accepted is safe to use, and is the same link when stored again.
		link.Options = store.Options{}
		packed, err := store.AppendLink(nil, &link)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := store.UnpackLink(packed); err != nil || again.Key() != link.Key() || !reflect.DeepEqual(again, link) {
			t.Fatalf("%+v became %+v, %v", link, again, err)
		}
	})
}
