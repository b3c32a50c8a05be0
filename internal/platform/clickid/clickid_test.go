package clickid

import (
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hop/store"
)

var (
	key = NewKey([32]byte{1})
	// safe is what Stripe allows in a client_reference_id.
	safe = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,199}$`)
)

func TestAnIDHoldsItsClick(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		variant := VariantLabel(rapid.StringN(0, 64, -1).Draw(t, "variant"))
		var labels store.Labels
		for label := range store.LabelCount() {
			value := rapid.StringN(0, -1, 70).Draw(t, "label")
			if label == store.VariantLabel {
				value = variant
			}
			labels = labels.Append([]byte(value))
		}
		click := Click{
			Link: store.LinkID(rapid.Uint64().Draw(t, "link")), At: time.UnixMilli(rapid.Int64Range(0, 1<<47).Draw(t, "at")).UTC(),
			LinkVersion: rapid.Uint32().Draw(t, "version"), Visitor: rapid.Uint64().Draw(t, "visitor"),
			Traits: store.Traits(rapid.Uint32().Draw(t, "traits")), Labels: labels.Trim(),
		}
		id := string(key.Append(nil, &click))
		got, serial, ok := key.Read(id)
		if !ok || !safe.MatchString(id) || string(got.Labels.Get(store.VariantLabel)) != variant {
			t.Fatalf("%q gives %+v", id, got)
		}
		if len(click.Labels) > maxLabels {
			got.Labels = click.Labels
		}
		if !reflect.DeepEqual(got, click) {
			t.Fatalf("got %+v", got)
		}
		if _, other, _ := key.Read(string(key.Append(nil, &click))); other == serial {
			t.Fatal("two ids of equal clicks have one serial")
		}
		changed := []byte(id)
		changed[rapid.IntRange(0, len(id)-1).Draw(t, "place")] ^= 1
		if _, _, ok := key.Read(string(changed)); ok {
			t.Fatalf("%q is accepted too", changed)
		}
		if _, _, ok := NewKey([32]byte{2}).Read(id); ok {
			t.Fatal("another installation accepts the id")
		}
	})
}

func TestOnlyTheIDIsAdded(t *testing.T) {
	t.Parallel()
	id := regexp.MustCompile(`hop_id=1[\w-]+`)
	for destination, want := range map[string]string{
		"https://a.example":               "https://a.example?ID",
		"https://a.example/?":             "https://a.example/?ID",
		"https://a.example/?x=%zz+%7e&y":  "https://a.example/?x=%zz+%7e&y&ID",
		"https://a.example/?x=1&":         "https://a.example/?x=1&ID",
		"https://a.example/#/cart?x=1#y":  "https://a.example/?ID#/cart?x=1#y",
		"https://a.example/p?next=/a?b#":  "https://a.example/p?next=/a?b&ID#",
		"myapp://open/item?hop_idea=kept": "myapp://open/item?hop_idea=kept&ID",
	} {
		if got := id.ReplaceAllString(string(key.AppendToURL(nil, destination, &Click{})), "ID"); got != want {
			t.Errorf("%s gives %s", destination, got)
		}
	}
}

func TestRemoveFrom(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"a=1&&b=%zz": "a=1&&b=%zz", "hop_id=x": "", "a=1&hop_id=x&b=2&hop_id": "a=1&b=2", "shop_id=1&hop_idea=2&h=hop_id": "shop_id=1&hop_idea=2&h=hop_id",
		"hop%5Fid=x&%68op_id=y&HOP_ID=z": "", "hop.id=x&hop+id=y&hop_id[]=z&+hop_id=w": "", "a=1;hop_id=x&b": "b",
	} {
		if got := RemoveFrom(query); got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}

func FuzzVisitorsText(f *testing.F) {
	f.Add("a=1&hop%5fid=2")
	f.Add("1" + strings.Repeat("A", 100))
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, ok := key.Read(text); ok {
			t.Error("it passes for an id")
		}
		if left, _ := url.ParseQuery(RemoveFrom(text)); left.Has(Parameter) {
			t.Error("an id is left in it")
		}
	})
}
