package analytics

import (
	"bytes"
	"strings"
)

// knownSites gives each site's referrers, with spaces between. A host stands for its
// subdomains too, unless a longer one is listed. "google.*" is that name under any
// country's ending, without subdomains. An Android app sends its package's name as the host.
var knownSites = map[string]string{
	// Search
	"Google":       "google.* com.google.android.googlequicksearchbox",
	"Google News":  "news.google.com com.google.android.apps.magazines",
	"Bing":         "bing.com",
	"DuckDuckGo":   "duckduckgo.com",
	"Yahoo":        "yahoo.com yahoo.co.jp",
	"Yandex":       "yandex.* ya.ru",
	"Baidu":        "baidu.com",
	"Ecosia":       "ecosia.org",
	"Brave Search": "search.brave.com",
	"Kagi":         "kagi.com",
	"Naver":        "naver.com",
	"Qwant":        "qwant.com",
	"Startpage":    "startpage.com",

	// Social networks and chats
	"Facebook":    "facebook.com fb.com fb.me com.facebook.katana com.facebook.lite",
	"Messenger":   "messenger.com com.facebook.orca",
	"Instagram":   "instagram.com com.instagram.android",
	"Threads":     "threads.net threads.com com.instagram.barcelona",
	"X":           "x.com t.co twitter.com com.twitter.android",
	"Bluesky":     "bsky.app xyz.blueskyweb.app",
	"LinkedIn":    "linkedin.com lnkd.in com.linkedin.android",
	"Reddit":      "reddit.com redd.it com.reddit.frontpage",
	"YouTube":     "youtube.com youtu.be com.google.android.youtube",
	"TikTok":      "tiktok.com com.zhiliaoapp.musically",
	"Pinterest":   "pinterest.* pinterest.com pin.it com.pinterest",
	"Snapchat":    "snapchat.com com.snapchat.android",
	"Hacker News": "news.ycombinator.com",
	"VK":          "vk.com vk.ru com.vkontakte.android",
	"WhatsApp":    "whatsapp.com wa.me l.wl.co com.whatsapp",
	"Telegram":    "t.me telegram.org org.telegram.messenger",
	"Discord":     "discord.com discordapp.com com.discord",
	"Slack":       "slack.com com.slack",
	"Teams":       "teams.microsoft.com teams.live.com teams.cloud.microsoft teams.cdn.office.net com.microsoft.teams",
	"WeChat":      "weixin.qq.com wx.qq.com com.tencent.mm",
	"LINE":        "line.me jp.naver.line.android",

	// Mail
	"Gmail":       "mail.google.com com.google.android.gm",
	"Outlook":     "outlook.com outlook.live.com outlook.office.com outlook.office365.com com.microsoft.office.outlook",
	"Yahoo Mail":  "mail.yahoo.com mail.yahoo.co.jp com.yahoo.mobile.client.android.mail",
	"Proton Mail": "mail.proton.me ch.protonmail.android",

	// AI assistants
	"ChatGPT":    "chatgpt.com chat.openai.com com.openai.chatgpt",
	"Claude":     "claude.ai com.anthropic.claude",
	"Gemini":     "gemini.google.com",
	"Copilot":    "copilot.microsoft.com",
	"Perplexity": "perplexity.ai ai.perplexity.app.android",
	"DeepSeek":   "chat.deepseek.com",
	"Grok":       "grok.com",
}

// siteOfApp gives the site of each in-app browser. Apps often send no referrer.
var siteOfApp = map[string]string{
	"Facebook": "Facebook", "Instagram": "Instagram", "TikTok": "TikTok", "LinkedIn": "LinkedIn",
	"Snapchat": "Snapchat", "WeChat": "WeChat", "LINE": "LINE", "Google App": "Google",
}

// siteByHost and siteByName index knownSites. The second holds "google" for "google.*".
var siteByHost, siteByName = indexSites()

func indexSites() (byHost, byName map[string]string) {
	byHost, byName = map[string]string{}, map[string]string{}
	for site, hosts := range knownSites {
		for host := range strings.FieldsSeq(hosts) {
			if name, anyEnding := strings.CutSuffix(host, ".*"); anyEnding {
				byName[name] = site
			} else {
				byHost[host] = site
			}
		}
	}
	return byHost, byName
}

// siteOf returns the name of a referrer's site, or "" if it is not a known one.
func siteOf(host []byte) string {
	for rest := host; len(rest) > 0; _, rest, _ = bytes.Cut(rest, []byte(".")) {
		if site, ok := siteByHost[string(rest)]; ok {
			return site
		}
	}
	name, ending, _ := bytes.Cut(host, []byte("."))
	if isCountryEnding(string(ending)) {
		return siteByName[string(name)]
	}
	return ""
}

// isCountryEnding is true for endings such as com, de, co.uk and com.au.
func isCountryEnding(ending string) bool {
	first, country, twoParts := strings.Cut(ending, ".")
	if twoParts {
		return (first == "co" || first == "com") && len(country) == 2
	}
	return ending == "com" || len(ending) == 2
}

// parseSite takes a site's name in any case, or one of its hosts.
func parseSite(text string) string {
	for site := range knownSites {
		if strings.EqualFold(site, text) {
			return site
		}
	}
	host := parseReferrer(text)
	if site := siteOf([]byte(host)); site != "" {
		return site
	}
	return host
}
