package text

import "testing"

func TestEscapeInvisible(t *testing.T) {
	for in, want := range map[string]string{
		"메뉴/♥": "메뉴/♥", "a\u200b": `a\u200b`, "a ": `a\u0020`, "♥\ufe0f": `♥\ufe0f`, "\u3164": `\u3164`,
		"a\U000e0067": `a\U000e0067`,
	} {
		if got := EscapeInvisible(in); got != want {
			t.Errorf("EscapeInvisible(%+q) = %s, want %s", in, got, want)
		}
	}
}
