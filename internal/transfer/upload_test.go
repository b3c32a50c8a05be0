package transfer

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

func editorNamed(name store.Owner) access.Caller {
	return access.Caller{Name: name, Role: access.Guest, Workspaces: access.Memberships{"acme": access.WorkspaceEditor}}
}

func TestSpool(t *testing.T) {
	s, eve := New(Config{TempDir: t.TempDir()}), editorNamed("eve")
	tooLarge := strings.Repeat("x", maxEditorUpload+1)
	for _, c := range []struct {
		name   string
		caller access.Caller
		body   io.Reader
		size   int64
		want   fault.Code
	}{
		{"a member without a workspace", access.Caller{Name: "bob", Role: access.Member}, strings.NewReader("x"), 1, fault.Forbidden},
		{"a declared size past the limit", access.Caller{Name: "ada", Role: access.Admin}, nil, MaxUpload + 1, fault.TooLarge},
		{"a body past an editor's limit", eve, strings.NewReader(tooLarge), -1, fault.TooLarge},
		{"a broken upload", eve, iotest.ErrReader(io.ErrUnexpectedEOF), -1, fault.Invalid},
	} {
		if _, err := s.Spool(c.caller, c.body, c.size); !fault.Is(err, c.want) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
	// The refused uploads have given back their slots.
	upload := must(s.Spool(eve, strings.NewReader("12345"), 5))
	defer upload.Close()
	if got := must(io.ReadAll(upload)); string(got) != "12345" {
		t.Errorf("got %q", got)
	}
}

func TestEditorsUploadsAreBounded(t *testing.T) {
	s := New(Config{TempDir: t.TempDir()})
	start := func(caller access.Caller, allowed bool) *Upload {
		t.Helper()
		upload, err := s.Spool(caller, strings.NewReader("x"), 1)
		if allowed && err != nil || !allowed && !fault.Is(err, fault.RateLimited) {
			t.Fatalf("an upload of %s: %v", caller.Name, err)
		}
		if allowed {
			t.Cleanup(func() { upload.Close() })
		}
		return upload
	}
	first := start(editorNamed("eve"), true)
	start(editorNamed("eve"), true)
	start(editorNamed("eve"), false)
	start(editorNamed("fay"), true)
	start(editorNamed("gus"), true)
	start(editorNamed("hal"), false)
	start(admin, true)
	first.Close()
	start(editorNamed("hal"), true)
}
