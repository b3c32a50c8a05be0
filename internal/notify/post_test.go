package notify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/testutil/pebbletest"
)

const markup = "<!channel> @everyone ``` *b* & \r\nBcc: x@example.com \x1b[2J\u202e"

func TestWebhookSignature(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	r, c := f.hook(admin)
	verify := func(secret string) error {
		d := must(f.Test(f.ctx, admin, c.ID))(t)
		got := r.take()[0]
		equal(t, "the headers", got.header.Get("webhook-id")+" "+got.header.Get("webhook-timestamp"), fmt.Sprint(d.ID, " ", start.Unix()))
		return must(webhooks.NewWebhook(secret))(t).VerifyIgnoringTimestamp(got.body, got.header)
	}
	check(t, verify(c.Secret))
	must(f.EditChannel(f.ctx, admin, c.ID, func(s *Settings) error { s.Name = "other"; return nil }))(t)
	check(t, verify(c.Secret))
	renewed := must(f.EditChannel(f.ctx, admin, c.ID, func(s *Settings) error { s.Secret = new(""); return nil }))(t)
	check(t, verify(renewed.Secret))
	equal(t, "with the old secret", verify(c.Secret) != nil, true)
}

func TestPushAndChatKeepTextAsText(t *testing.T) {
	t.Parallel()
	const title, text = "A link's destination is broken",
		"https://hop.example.com/a\nTitle: <!channel> @everyone ``` *b* &   Bcc: x@example.com  [2J \nLeads to: https://example.com/to/a"
	asJSON := func(value map[string]any) string { return string(must(json.Marshal(value))(t)) }
	for _, c := range []struct {
		kind         Kind
		secret, path string
		headers      map[string]string
		body         string
	}{
		{Ntfy, "tk_1", "/in", map[string]string{"Authorization": "Bearer tk_1", "Title": title, "Priority": "high", "Content-Type": "text/plain; charset=utf-8"}, text},
		{Ntfy, "", "/in", map[string]string{"Authorization": ""}, text},
		{Gotify, "A1", "/in/message", map[string]string{"X-Gotify-Key": "A1"}, asJSON(map[string]any{"title": title, "message": text, "priority": 8})},
		{Slack, "", "/in", map[string]string{"Content-Type": "application/json"}, asJSON(map[string]any{"unfurl_links": false, "unfurl_media": false, "text": title +
			"\n```\nhttps://hop.example.com/a\nTitle: &lt;!channel&gt; @\u200beveryone ''' *b* &amp;   Bcc: x@example.com  [2J \nLeads to: https://example.com/to/a\n```"})},
	} {
		f, r := newFixture(t, pebbletest.New(t)), newReceiver(t)
		f.add(admin, Settings{Kind: c.kind, Target: r.url, Secret: &c.secret})
		f.happen(events.DestinationBroken, f.create(admin, "a", func(l *links.Fields) { l.Title = markup }))
		f.pass(gatherPause)
		got := r.take()[0]
		var object map[string]any
		if json.Unmarshal(got.body, &object) == nil {
			got.body = []byte(asJSON(object))
		}
		equal(t, string(c.kind), got.path+" "+string(got.body), c.path+" "+c.body)
		for name, want := range c.headers {
			equal(t, name, got.header.Get(name), want)
		}
	}
}

func TestLongestTextFitsAPush(t *testing.T) {
	for title := range 100 {
		short := MessageLink{ShortURL: strings.Repeat("a", 300), URL: strings.Repeat("a", 300), Title: strings.Repeat("😀", title)}
		long := MessageLink{ShortURL: strings.Repeat("😀", 2000), URL: strings.Repeat("a", 16<<10), Title: strings.Repeat("😀", 500), Clicks: 1e18}
		m := Message{Count: 1e18, Links: []MessageLink{short, short, long, long}}
		if text := m.text("", false, textLinks); len(text) >= 4096 {
			t.Fatalf("a text of %d bytes", len(text))
		}
	}
}

func TestPermanentRefusals(t *testing.T) {
	for kind, want := range map[Kind]string{
		Slack: "[400 401 403 404 413 422]", Ntfy: "[400 401 403 413 422]", Webhook: "[400 413 422]",
	} {
		statuses := []int{301, 400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 503}
		statuses = slices.DeleteFunc(statuses, func(status int) bool { return !isPermanent(kind, status) })
		equal(t, string(kind), fmt.Sprint(statuses), want)
	}
}

func TestChatMessagesFitDiscord(t *testing.T) {
	t.Parallel()
	f, r := newFixture(t, pebbletest.New(t)), newReceiver(t)
	f.add(admin, Settings{Kind: Slack, Target: r.url, Events: []events.Type{events.LinkCreated}})
	for i, c := range []struct {
		links              int
		title, query, ends string
	}{
		{10, "", strings.Repeat("a&", 60), "And 6 more."},
		{3, strings.Repeat("😀", 100), strings.Repeat("&", 200), "And 2 more."},
		{1, strings.Repeat("&", 100), strings.Repeat("&", 400), "&amp;…"},
	} {
		for n := range c.links {
			f.create(admin, fmt.Sprintf("a%d-%d%s", i, n, strings.Repeat("x", 20*i)), func(l *links.Fields) {
				l.Title, l.URL = c.title, "https://example.com/?"+c.query
			})
		}
		f.pass(gatherPause)
		var body slackBody
		check(t, json.Unmarshal(r.take()[0].body, &body))
		if n := len(utf16.Encode([]rune(body.Text))); n > 2000 || !strings.HasSuffix(body.Text, c.ends+"\n```") {
			t.Errorf("a message of %d units, which should end in %q: %s", n, c.ends, body.Text)
		}
	}
}
