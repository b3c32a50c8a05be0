package shlink

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"hop/analytics"
	"hop/internal/visits"
	"hop/store"
)

// maxVisits is the most visits in one reply. The web client asks for this many.
const maxVisits = 5000

type visit struct {
	Referer       string    `json:"referer"`
	Date          string    `json:"date"`
	UserAgent     string    `json:"userAgent"`
	VisitLocation *location `json:"visitLocation"`
	PotentialBot  bool      `json:"potentialBot"`
	VisitedURL    string    `json:"visitedUrl"`
}

type location struct {
	CountryCode string  `json:"countryCode"`
	CountryName string  `json:"countryName"`
	RegionName  *string `json:"regionName"`
	CityName    *string `json:"cityName"`
	// hop keeps none of these three.
	Latitude  *float64 `json:"latitude"`
	Longitude *float64 `json:"longitude"`
	Timezone  *string  `json:"timezone"`
	IsEmpty   bool     `json:"isEmpty"`
}

// visitScope says whose visits a request is about.
type visitScope func(context.Context, *call, *visits.Filter) error

func (h *handler) listVisits(scope visitScope) endpoint {
	return func(ctx context.Context, c *call) error {
		if h.Visits == nil {
			return unsupported(noVisits)(ctx, c)
		}
		paging, filter := c.query.visitFilter()
		if err := cmp.Or(scope(ctx, c, &filter), c.query.done()); err != nil {
			return err
		}
		offset, size := paging.span()
		found, total, err := h.Visits.Slice(ctx, c.caller, filter, offset, size)
		if err != nil {
			return err
		}
		list := make([]visit, len(found))
		for i := range found {
			list[i] = h.visitOf(&found[i])
		}
		return c.reply(map[string]page[visit]{"visits": pageOf(paging, list, total)})
	}
}

// orphanVisits lists nothing, since hop keeps only the visits that reach a link.
func (h *handler) orphanVisits(ctx context.Context, c *call) error {
	if h.Visits == nil {
		return unsupported(noVisits)(ctx, c)
	}
	paging, _ := c.query.visitFilter()
	c.query.Del("type")
	c.query.Del("domain")
	if err := c.query.done(); err != nil {
		return err
	}
	return c.reply(map[string]page[visit]{"visits": pageOf[visit](paging, nil, 0)})
}

func (q *query) visitFilter() (paging pagination, filter visits.Filter) {
	paging = q.pagination(maxVisits)
	if paging.ItemsPerPage == everything || paging.ItemsPerPage > maxVisits {
		paging.ItemsPerPage = maxVisits
	}
	filter.Since = q.time("startDate")
	if end := q.time("endDate"); !end.IsZero() {
		filter.Until = end.Truncate(time.Second).Add(time.Second) // its whole second is included
	}
	if q.flag("excludeBots") {
		filter.Bot = new(false)
	}
	return paging, filter
}

func (h *handler) linkVisits(ctx context.Context, c *call, f *visits.Filter) error {
	link, err := h.find(ctx, c)
	f.Link = new(link.Ref())
	return err
}

func allVisits(_ context.Context, c *call, f *visits.Filter) error {
	if host := c.query.text("domain"); host != "" {
		f.Selection.Domain = domainOf(host)
	}
	return nil
}

func tagVisits(ctx context.Context, c *call, f *visits.Filter) error {
	if strings.TrimSpace(c.code) == "" {
		c.query.refuse("tag", "the path names no tag")
	}
	f.Selection.Tag = c.code
	return allVisits(ctx, c, f)
}

func domainVisits(_ context.Context, c *call, f *visits.Filter) error {
	f.Selection.Domain = domainOf(c.code)
	return nil
}

// domainOf returns the value of Selection.Domain for a host, or for Shlink's name of the default domain.
func domainOf(host string) *string {
	if host == "DEFAULT" {
		host = ""
	}
	return &host
}

func (h *handler) visitOf(v *visits.Visit) visit {
	out := visit{
		Date: v.Time.Format(dateLayout), UserAgent: standInAgent(&v.Details), PotentialBot: v.Bot,
		VisitedURL: h.Domains.ShortURL(store.Key{Domain: v.Domain, Code: v.Code}),
	}
	if host := analytics.Known(v.Referrer); host != "" {
		out.Referer = "https://" + host + "/"
	}
	if code := analytics.Known(v.Country); code != "" {
		region, _ := language.ParseRegion(code) // an unknown one has no name
		city := strings.TrimSuffix(analytics.Known(v.City), ", "+code)
		out.VisitLocation = &location{
			CountryCode: code, CountryName: code, RegionName: nullIfEmpty(analytics.Known(v.Region)), CityName: nullIfEmpty(city),
		}
		if region.IsCountry() {
			out.VisitLocation.CountryName = cmp.Or(display.English.Regions().Name(region), code)
		}
	}
	return out
}

// agentWords has the word by which parsers of user agents know a system or a browser, where that is not its name.
var agentWords = map[string]string{
	"Windows": "Windows NT", "macOS": "Macintosh", "iOS": "iPhone", "ChromeOS": "CrOS",
	"Edge": "Edg", "Opera": "OPR", "Samsung Internet": "SamsungBrowser", "Internet Explorer": "MSIE",
	"Yandex": "YaBrowser", "UC Browser": "UCBrowser", "Mi Browser": "MiuiBrowser", "WeChat": "MicroMessenger",
}

// standInAgent returns a made-up user agent, such as "(Linux) Firefox/0", from which the
// web client draws its charts of systems and browsers. hop does not keep the real one.
func standInAgent(d *analytics.Details) string {
	var parts []string
	if system := analytics.Known(d.System); system != "" {
		parts = append(parts, "("+cmp.Or(agentWords[system], system)+")")
	}
	if browser := analytics.Known(d.Browser); browser != "" {
		parts = append(parts, cmp.Or(agentWords[browser], browser)+"/0")
	}
	return strings.Join(parts, " ")
}
