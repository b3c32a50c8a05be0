package redirect

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"hop/store"
)

// fill gives a value of any of a link's field types something other than zero.
func fill(t *testing.T, v reflect.Value) {
	kind := v.Kind()
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(2e9, 0)))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("x")
	case v.CanInt():
		v.SetInt(2)
	case v.CanUint():
		v.SetUint(2)
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
	case kind == reflect.Struct:
		fill(t, v.Field(0))
	default:
		t.Fatalf("teach fill the type %s", v.Type())
	}
}

func TestTheCacheKeepsEveryFieldThatAVisitReads(t *testing.T) {
	unread := []string{"Version", "Owner", "Workspace", "Title", "Tags", "Metadata", "NoCheck", "CreatedAt", "UpdatedAt"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[store.Link]()) {
		if field.Anonymous {
			continue
		}
		link := numbered(0)
		link.Version = 0
		fill(t, reflect.ValueOf(&link).Elem().FieldByIndex(field.Index))
		e := linkEntry(link.Key(), link)
		if slices.Contains(unread, field.Name) {
			if e.details != nil {
				t.Errorf("a link with %s is cached whole", field.Name)
			}
		} else if got := e.link(); !reflect.DeepEqual(*got, link) {
			t.Errorf("a link with %s comes from the cache as %+v", field.Name, got)
		}
	}
}
