package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// module maps each package's directory to its declarations.
type module map[string]string

func (m module) write(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	files := map[string]string{"go.mod": "module m\ngo 1.26\n"}
	for dir, code := range m {
		if code != "" {
			files[dir+"/code.go"] = "package " + filepath.Base(dir) + "\n" + code
		}
	}
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestBreaks(t *testing.T) {
	const (
		twoTypes = "type A struct{}; type B struct{}"
		alias    = `import "m/other"; type Page = other.Page; func Show(Page) {}`
	)
	serve := func(pkg, f, g string) string {
		return `import x "m/internal/` + pkg + `"; func F(` + f + `) {}; func G(` + g + `) {}`
	}
	release := module{
		"internal/old": twoTypes,
		"serve":        serve("old", "*x.A, int", "x.A"),
		"pages":        "type Page struct{ Title string }; func Show(Page) {}",
		"store":        "type Store interface{ Get() }",
	}
	baseline := filepath.Join(t.TempDir(), "baseline")
	if err := run(release.write(t), baseline, true); err != nil {
		t.Fatal(err)
	}
	renamed := func(f, g string) module {
		return module{"internal/old": "", "internal/next": twoTypes, "serve": serve("next", f, g)}
	}
	for _, c := range []struct {
		name   string
		change module
		want   string
	}{
		{"a new name", module{"store": "type Store interface{ Get() }; const New = 1"}, ""},
		{"a renamed internal type", renamed("*x.B, int", "x.B"), ""},
		{"a moved public type", module{"pages": alias, "other": "type Page struct{ Title string }"}, ""},
		{"a removed package", module{"store": ""}, "m/store: removed"},
		{"a removed function", module{"pages": "type Page struct{ Title string }"}, "Show: removed"},
		{"a method added to an interface", module{"store": "type Store interface{ Get(); Put() }"}, "Store.Put: added"},
		{"another internal type", module{"serve": serve("old", "*x.B, int", "x.B")}, "F: changed"},
		{"a rename and another parameter", renamed("*x.B, string", "x.B"), "F: changed"},
		{"a rename and a lost pointer", renamed("x.B, int", "x.B"), "F: changed"},
		{"one internal type that becomes two", renamed("*x.A, int", "x.B"), "G: changed"},
		{"a moved type that lost a field", module{"pages": alias, "other": "type Page struct{}"}, "Page.Title: removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			changed := maps.Clone(release)
			maps.Copy(changed, c.change)
			err := run(changed.write(t), baseline, false)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
