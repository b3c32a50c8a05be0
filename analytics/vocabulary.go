package analytics

import (
	"cmp"
	"slices"
	"strings"

	"hop/store"
)

// The lists here are terms with commas between. A term matches a whole word,
// unless * lets letters come before or after it, and has at least three bytes.

type product struct{ name, device, terms string }

// agentBrowsers and agentSystems are in order of precedence, as headers also
// name what they imitate. The first entry is for a header that matches none.
var agentBrowsers = []product{
	{name: store.Other},
	{name: "Instagram", terms: "instagram"},
	{name: "Facebook", terms: "fban,fbav,fb_iab"},
	{name: "TikTok", terms: "bytedancewebview,musical_ly,tiktok,trill"},
	{name: "LinkedIn", terms: "linkedinapp"},
	{name: "Snapchat", terms: "snapchat"},
	{name: "WeChat", terms: "micromessenger"},
	{name: "LINE", terms: "line/"},
	{name: "Google App", terms: "gsa/"},
	{name: "Edge", terms: "edg/,edge/,edga/,edgios/"},
	{name: "Opera", terms: "opera,opr/,opt/,opx/,opios/"},
	{name: "Samsung Internet", terms: "samsungbrowser"},
	{name: "Vivaldi", terms: "vivaldi"},
	{name: "Brave", terms: "brave"},
	{name: "DuckDuckGo", terms: "duckduckgo,ddg/"},
	{name: "Yandex", terms: "yabrowser,yasearchbrowser,yandexsearch"},
	{name: "UC Browser", terms: "ucbrowser,ucweb,ubrowser"},
	{name: "Huawei Browser", terms: "huaweibrowser"},
	{name: "Mi Browser", terms: "miuibrowser"},
	{name: "Firefox", terms: "firefox,fxios"},
	{name: "WebView", terms: "; wv)"},
	{name: "Chrome", terms: "chrome,chromium,crios"},
	{name: "Internet Explorer", terms: "msie,trident"},
	{name: "Safari", terms: "safari"},
	{name: "WebView", terms: "mobile/"},
}

var agentSystems = []product{
	{store.Other, store.Other, ""},
	{"Windows", "mobile", "windows phone"},
	{"HarmonyOS", "desktop", "openharmony"},
	{"Android", "mobile", "android,fb4a"},
	{"iOS", "mobile", "iphone,ipad,ipod,ios,ipados,fbios"},
	{"Windows", "desktop", "windows,win32,win64,win10,win95,win98,winnt"},
	{"ChromeOS", "desktop", "cros"},
	{"macOS", "desktop", "macintosh,mac os,macos,mac_powerpc"},
	{"BSD", "desktop", "freebsd,openbsd,netbsd,dragonfly"},
	{store.Other, store.Other, "tizen,webos,web0s"},
	{"Linux", "desktop", "linux,ubuntu"},
	{store.Other, "desktop", "x11,sunos,amiga*,morphos,beos,haiku,os/2"},
	{store.Other, store.Other, "darwin"},
}

// iosSystem is the bit of iOS in matches.systems.
var iosSystem = uint32(1) << slices.IndexFunc(agentSystems, func(p product) bool { return p.name == "iOS" })

type hint uint16

const (
	botHint hint = 1 << iota
	previewHint
	// compatibleHint is a word that only bots and old browsers still send.
	compatibleHint
	oldBrowserHint
	mobileHint
	tabletHint
	applianceHint
	// An iPad calls itself a Macintosh, but its browser or app may give it away.
	macintoshHint
	iosOnlyHint
	iPhoneHint
)

var agentHints = []struct {
	hint  hint
	terms string
}{
	{mobileHint, "mobile,iemobile,mobi,phone,iphone,ipod,opera mini,blackberry*,symbian*,midp,up.browser,kaios"},
	{tabletHint, "ipad,tablet,kindle,silk,playbook"},
	{applianceHint, "smart-tv,smarttv,appletv,apple tv,android tv,googletv,hbbtv,crkey,roku*,playstation,xbox,nintendo"},
	{macintoshHint, "macintosh"},
	{iosOnlyHint, "mobile/,crios,fxios,edgios,opios,opt/,opx/,gsa/,linkedinapp,instagram,musical_ly,snapchat"},
	{iPhoneHint, "iphone,ipod"},
	{compatibleHint, "compatible"},
	{oldBrowserHint, "msie,konqueror,lynx,elinks,links (,w3m,netsurf,dillo,ibrowse,netpositive,webpositive"},

	// Services that fetch a link to draw its card in a chat or a feed.
	{previewHint, "facebookexternalhit,facebot,facebookcatalog,twitterbot,slackbot,slack-imgproxy,discordbot," +
		"telegrambot,linkedinbot,whatsapp/,skypeuripreview,microsoftpreview,pinterestbot,pinterest/0,redditbot," +
		"mastodon/,pleroma,akkoma,misskey,summalybot,cardyb,synapse,mattermost-bot,zulipurlpreview,embedly,iframely," +
		"vkshare,kakaotalk-scrap,line-poker,snap url preview,google-pagerenderer,googlemessages"},

	// What programs call themselves, and the contact details that they leave.
	{botHint, "*bot,*bots,robot*,bot*,*crawl*,*spider*,*scrap*,*fetch*,*scan*,*monitor*,*check,*checks,*checker*,*preview*,*headless*," +
		"*archiv*,*index*,*validat*,*verif*,*analy*,*audit*,*inspect*,*probe*,*uptime*,*synthetic*,*screenshot*," +
		"*thumbnail*,*render*,*proxy*,*parser*,*extract*,*collector*,*research*,*survey*,*feed*,*agent,test,*tester," +
		"http:*,https:*,www.*,mailto,*.com,*.org,*.io,.net/"},
	// Libraries and tools that name a system, as a browser would.
	{botHint, "curl,libcurl,wget,python*,java/,*httpclient*,powershell,windowspowershell,winhttp*,node.js,jsdom," +
		"phantomjs,slimerjs,selenium,playwright,puppeteer,cypress,htmlunit,wkhtmlto*,splash,postman*"},
	// Services that add only their name to a browser's header.
	{botHint, "google-*,*-google,googleother,google favicon,lighthouse,gtmetrix,ptst,pingdom*,datadog*,newrelic*," +
		"site24x7,statuscake,catchpoint,dynatrace,ruxit*,dareboost,hotjar,appinsights,nikto,nmap,nessus,openvas,zgrab,sqlmap,qualys," +
		"netcraft*,barracuda,proofpoint,mimecast,chatgpt*,claude-*,perplexity*,ahrefs*,semrush*,slurp,daum/,hubspot"},

	// Phones and apps whose names hold one of the terms above.
	{0, "cubot*,*m bot,*b bot,idbot,*id bot,power bot,camscanner,useragent,user-agent,talbot,abbot"},
}

// vocabulary never changes after it is built.
var vocabulary = indexTerms()

func indexTerms() *termIndex {
	x := new(termIndex)
	add := func(list string, m matches) {
		for pattern := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			x.terms = append(x.terms, term{
				text:    strings.Trim(pattern, "*"),
				starts:  pattern[0]-'a' < 26,
				ends:    pattern[len(pattern)-1]-'a' < 26,
				matches: m,
			})
		}
	}
	for i, browser := range agentBrowsers {
		add(browser.terms, matches{browsers: 1 << i})
	}
	for i, system := range agentSystems {
		add(system.terms, matches{systems: 1 << i})
	}
	for _, h := range agentHints {
		add(h.terms, matches{hints: h.hint})
	}
	slices.SortFunc(x.terms, func(a, b term) int {
		return cmp.Or(cmp.Compare(termHash(a.text), termHash(b.text)), len(b.text)-len(a.text))
	})
	for _, t := range x.terms {
		x.first[termHash(t.text)+1]++
	}
	for i := 1; i < len(x.first); i++ {
		x.first[i] += x.first[i-1]
	}
	return x
}
