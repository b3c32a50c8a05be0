package dashboard_test

import (
	"reflect"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/server/servertest"
)

// A browser sends nothing for a checkbox that is off. So a boolean field that the
// form reads but does not show would be switched off by every save.
func TestEveryBooleanFieldHasACheckbox(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	ada := signIn(t, hop, "ada", access.Member)
	for field := range reflect.TypeFor[links.Fields]().Fields() {
		if field.Type.Kind() != reflect.Bool {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		edit := pageOf(ada.shorten(draft(name, "https://example.com/"))) + "/edit"
		ada.get(edit).press("Save changes", name, "on", "fallbackUrl", "https://example.com/fallback").follow()
		if !reflect.ValueOf(stored(t, hop, name).Fields).FieldByIndex(field.Index).Bool() {
			t.Errorf("editor.go does not read %s", name)
		} else if ada.get(edit).value(name) != "on" {
			t.Errorf("linkform.go or templates/edit.html does not show %s", name)
		}
	}
}
