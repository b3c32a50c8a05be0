package analytics

import (
	"crypto/aes"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/testenv"
	"hop/store"
)

func TestUserAgents(t *testing.T) {
	const (
		webKit  = " AppleWebKit/537.36 (KHTML, like Gecko) "
		iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
		android = "Mozilla/5.0 (Linux; Android 14; Pixel 8 Build/S1RSS32.38; wv)" + webKit + "Version/4.0 Chrome/131.0.0.0 Mobile Safari/537.36"
	)
	a := newAggregator(t, pebbletest.New(t))
	for _, c := range [][2]string{
		{chromeWindows, "desktop Windows Chrome"},
		{chromeWindows + " Edg/131.0.0.0", "desktop Windows Edge"},
		{chromeWindows + " OPR/115.0.0.0", "desktop Windows Opera"},
		{chromeAndroid, "mobile Android Chrome"},
		{safariPhone, "mobile iOS Safari"},
		{firefoxLinux, "desktop Linux Firefox"},
		{"Mozilla/5.0 (Android 14; Tablet; rv:133.0) Gecko/133.0 Firefox/133.0", "tablet Android Firefox"},
		{"Mozilla/5.0 (Linux; Android 14; SM-X710)" + webKit + "SamsungBrowser/27.0 Chrome/125.0.0.0 Safari/537.36", "tablet Android Samsung Internet"},
		{"Mozilla/5.0 (Linux; Android 11; CUBOT X50)" + webKit + "Chrome/131.0.0.0 Mobile Safari/537.36", "mobile Android Chrome"},
		{"Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X)" + webKit + "CriOS/131.0 Mobile/15E148 Safari/604.1", "tablet iOS Chrome"},
		{"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)" + webKit + "Version/18.1 Safari/605.1.15", "desktop macOS Safari"},
		{"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + webKit + "Chrome/131.0.0.0 Safari/537.36", "desktop ChromeOS Chrome"},
		{"Mozilla/5.0 (Windows NT 10.0; Trident/7.0; Tablet PC 2.0; rv:11.0) like Gecko", "desktop Windows Internet Explorer"},
		{"Mozilla/5.0 (PlayStation; PlayStation 5/2.26)" + webKit + "Version/13.0 Safari/605.1.15", "other other other"},
		{iPhone + "Mobile/15E148", "mobile iOS WebView"},
		{iPhone + "Mobile/15E148 [FBAN/FBIOS;FBAV/490.0]", "mobile iOS Facebook"},
		{iPhone + "Mobile/15E148 [LinkedInApp]/9.30", "mobile iOS LinkedIn"},
		{iPhone + "Mobile/15E148 Safari Line/14.19.0", "mobile iOS LINE"},
		{android, "mobile Android WebView"},
		{android + " Instagram 360.0.0.52.192 Android", "mobile Android Instagram"},
		{android + " Telegram-Android/11.5.3", "mobile Android WebView"},
		{android + " [Pinterest/Android]", "mobile Android WebView"},
		{"", "bot"}, {curl, "bot"}, {"Go-http-client/1.1", "bot"}, {"python-requests/2.32.3", "bot"}, {"\xff\x00", "bot"},
		{"Mozilla/5.0 (Windows NT 10.0; en-US) WindowsPowerShell/5.1", "bot"},
		{strings.Replace(chromeWindows, "Chrome", "HeadlessChrome", 1), "bot"},
		{chromeAndroid + " (compatible; Googlebot/2.1)", "bot"},
		{"Slackbot-LinkExpanding 1.0", "previewer"}, {"WhatsApp/2.23.20.0 A", "previewer"}, {"TelegramBot (like TwitterBot)", "previewer"},
		{"Mozilla/5.0 (compatible; Discordbot/2.0)", "previewer"}, {"facebookexternalhit/1.1", "previewer"},
		{"Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5", "previewer"},
	} {
		for range 2 { // the second time from the cache
			v := a.Describe(&Visit{UserAgent: []byte(c[0])})
			got := string(v.Device) + " " + string(v.System) + " " + string(v.Browser)
			if v.Bot {
				got = map[bool]string{false: "bot", true: "previewer"}[v.Previewer]
			}
			if got != c[1] {
				t.Errorf("%q is %q, want %q", c[0], got, c[1])
			}
		}
	}
}

func TestVocabularyUsesStoredNames(t *testing.T) {
	for _, p := range agentBrowsers[1:] {
		if !slices.Contains(namesOf[Browser](store.BrowserTrait), Browser(p.name)) {
			t.Errorf("the browser %s cannot be stored", p.name)
		}
	}
	for _, p := range agentSystems {
		if p.name != store.Other && (!slices.Contains(Systems(), System(p.name)) || !slices.Contains(Devices(), Device(p.device))) {
			t.Errorf("%+v cannot be stored", p)
		}
	}
	if max(len(agentBrowsers), len(agentSystems)) > 32 {
		t.Error("findings has too few bits")
	}
}

func readCorpus(t *testing.T, name string) []byte {
	data, err := os.ReadFile(testenv.Corpus(t, name))
	check(t, err)
	return data
}

func TestBotCorpus(t *testing.T) {
	var crawlers []struct{ Instances []string }
	check(t, json.Unmarshal(readCorpus(t, "crawler-user-agents.json"), &crawlers))
	var all, caught int
	for _, crawler := range crawlers {
		for _, header := range crawler.Instances {
			all++
			if classify([]byte(header))&botAgent != 0 {
				caught++
			}
		}
	}
	t.Logf("caught %d of %d bots", caught, all)
	if all < 2000 || caught*100 < all*90 {
		t.Fail()
	}
}

func TestBrowserCorpus(t *testing.T) {
	mainstream := map[string]bool{}
	for name := range strings.SplitSeq("Android,Android WebView,Bing Search App,Brave,Chrome,Chromium,Cubot,DuckDuckGo,Ecosia,Edge,"+
		"Facebook App,Firefox,Firefox Focus,Google Pixel,Google Search App,Google Webview,HuaweiBrowser,Instagram,Internet Explorer,Miui,"+
		"Naver,Opera,Opera Mini,Opera Touch,Pinterest App,QQ,Safari,Samsung,Silk,Snapchat,Tor Browser,Twitter App,UC,Viber,Vivaldi,"+
		"WebView,WeChat,Yandex", ",") {
		mainstream[name] = false
	}
	var all, mistaken int
	var group string
	for line := range strings.Lines(string(readCorpus(t, "browsers.yml"))) {
		header, ok := strings.CutPrefix(strings.TrimRight(line, "\n"), "  - ")
		if !ok {
			group = strings.TrimSuffix(header, ":")
			continue
		}
		_, isMainstream := mainstream[group]
		all++
		if isMainstream {
			mainstream[group] = true
		}
		if classify([]byte(strings.Trim(header, `"'`)))&botAgent != 0 {
			mistaken++
			if isMainstream {
				t.Errorf("%s is taken for a bot: %s", group, header)
			}
		}
	}
	for name, seen := range mainstream {
		if !seen {
			t.Errorf("the corpus has no %s", name)
		}
	}
	t.Logf("took %d of %d people for bots", mistaken, all)
	if mistaken*100 > all*7 {
		t.Fail()
	}
}

func TestReferrerHost(t *testing.T) {
	for referrer, want := range map[string]string{
		"": "", "https://example.org": "example.org", "HTTPS://WWW.Example.ORG.:8443/a?b#c": "example.org",
		"https://ann:pw@example.org/": "example.org", "https://example.org?next=//a@example.com": "example.org",
		"example.org/a//b": "example.org", "android-app://com.example.mail/": "com.example.mail", "http://intranet2": "intranet2",
		"https://<script>/": "unknown", "about:blank": "unknown", "https:///": "unknown", "http://[2001:db8::1]/": "unknown",
		"https://" + strings.Repeat("a", 254): "unknown",
	} {
		if got := ReferrerHost(referrer); got != want {
			t.Errorf("%q gives %q, want %q", referrer, got, want)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	f.Add(chromeAndroid)
	f.Add("https://a@www.example.org:80/")
	f.Add("cubo")
	f.Fuzz(func(t *testing.T, header string) {
		host := ReferrerHost(header)
		if len(host) > maxHost || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" || ReferrerHost(host) != host {
			t.Errorf("the host is %q, and then %q", host, ReferrerHost(host))
		}
		traits := classify([]byte(header)).traits()
		if (traits&store.BotTraits != 0) != (store.DeviceTrait.Of(traits) == "") {
			t.Errorf("traits %x: people and only people have a device", traits)
		}
	})
}

func TestVisitorID(t *testing.T) {
	s := pebbletest.New(t)
	a, v := newAggregator(t, s), person(1, noon, 1)
	id := a.Describe(v).ID
	mapped, otherAgent := *v, *v
	mapped.Addr, otherAgent.UserAgent = netip.AddrFrom16(v.Addr.As16()), []byte(safariPhone)
	if newAggregator(t, s).Describe(&mapped).ID != id {
		t.Error("the id changed with a restart or the address's spelling")
	}
	if a.Describe(person(1, noon, 2)).ID == id || a.Describe(&otherAgent).ID == id || newAggregator(t, pebbletest.New(t)).Describe(v).ID == id {
		t.Error("the id ignores the address, the user agent or the key")
	}
	a.ids.key, _ = aes.NewCipher(make([]byte, 32))
	if got := a.Describe(v).ID; got != 0x70c656c5298290f1 {
		t.Errorf("the id is now %#x, so every stored visitor would count again", got)
	}
}

func TestCountries(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for _, c := range []struct {
		addr, header string
		want         Country
	}{
		{"8.8.8.8", "", "US"}, {"::ffff:8.8.8.8", "", "US"}, {"2001:218::1", "", "JP"}, {"8.8.8.8", "XX", "US"}, {"8.8.8.8", "T1", "US"},
		{"8.8.8.8", "de", "DE"}, {"127.0.0.1", "", ""}, {"10.1.2.3", "", ""}, {"::1", "", ""}, {"fe80::1%eth0", "", ""}, {"", "Germany", ""},
	} {
		if len(embeddedCountries) == 0 && c.want != "DE" {
			c.want = ""
		}
		addr, _ := netip.ParseAddr(c.addr)
		if got := a.Describe(&Visit{Addr: addr, Country: []byte(c.header)}).Country; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestCountryDatabase(t *testing.T) {
	var networks []map[string]struct {
		Country struct {
			Code Country `json:"iso_code"`
		}
	}
	check(t, json.Unmarshal(readCorpus(t, "GeoLite2-Country-Test.json"), &networks))
	a := newAggregator(t, pebbletest.New(t))
	var err error
	a.geo, err = OpenGeo(testenv.Corpus(t, "GeoLite2-Country-Test.mmdb"))
	check(t, err)
	var sixes, japan uint64
	for _, network := range networks {
		for prefix, record := range network {
			v := person(1, noon, 1)
			v.Addr = netip.MustParsePrefix(prefix).Addr()
			if got := a.Describe(v).Country; got != record.Country.Code {
				t.Errorf("%s is in %q, want %q", prefix, got, record.Country.Code)
			}
			if v.Addr.Is6() {
				a.Record(v)
				sixes++
				if record.Country.Code == "JP" {
					japan++
				}
			}
		}
	}
	if r := report(t, a, site, Params{}); r.Clicks != sixes || !slices.Contains(r.Countries, Row{Name: "JP", Clicks: japan}) {
		t.Errorf("%d IPv6 visitors, %d from Japan, gave %d clicks from %v", sixes, japan, r.Clicks, r.Countries)
	}
}

func TestOpenGeoExplainsABadFile(t *testing.T) {
	packed := filepath.Join(t.TempDir(), "country.tar.gz")
	check(t, os.WriteFile(packed, []byte("\x1f\x8b"), 0o600))
	for _, path := range []string{packed, packed + ".missing"} {
		if _, err := OpenGeo(path); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
