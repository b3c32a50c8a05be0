package shlink

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"hop/internal/domains"
	"hop/internal/links"
	"hop/store"
)

// version is the release of Shlink whose API this is. Clients choose by it
// which features to offer.
const version = "4.6.0"

func (h *handler) health(ctx context.Context, c *call) error {
	status, verdict := http.StatusOK, "pass"
	if h.Ready(ctx) != nil {
		status, verdict = http.StatusServiceUnavailable, "fail"
	}
	home := h.Domains.Base.String() + "/"
	writeJSON(c.w, status, "application/health+json", struct {
		Status  string            `json:"status"`
		Version string            `json:"version"`
		Links   map[string]string `json:"links"`
	}{verdict, version, map[string]string{"about": home, "project": home}})
	return nil
}

func (h *handler) visits(ctx context.Context, c *call) error {
	if err := c.query.done(); err != nil {
		return err
	}
	clicks, bots, err := h.Reports.Totals(ctx, c.caller, links.Selection{})
	if err != nil {
		return err
	}
	var sum visitSummary
	sum.add(clicks, bots)
	return c.reply(map[string]map[string]visitSummary{"visits": {"nonOrphanVisits": sum, "orphanVisits": {}}})
}

func (h *handler) tags(ctx context.Context, c *call) error {
	paging, search := c.query.pagination(everything), store.Fold(c.query.text("searchTerm"))
	_, ascending := c.query.order("tag")
	if err := c.query.done(); err != nil {
		return err
	}
	counts, err := h.Links.Tags(ctx, c.caller, links.Within{})
	if err != nil {
		return err
	}
	var names []string
	for _, count := range counts {
		if strings.Contains(store.Fold(count.Tag), search) {
			names = append(names, count.Tag)
		}
	}
	if !ascending {
		slices.Reverse(names)
	}
	return c.reply(map[string]page[string]{"tags": cut(paging, names)})
}

type tagStats struct {
	Tag            string       `json:"tag"`
	ShortURLsCount int          `json:"shortUrlsCount"`
	VisitsSummary  visitSummary `json:"visitsSummary"`
}

// tagStats is where the web client gets its tags from.
func (h *handler) tagStats(ctx context.Context, c *call) error {
	paging, search := c.query.pagination(everything), store.Fold(c.query.text("searchTerm"))
	field, ascending := c.query.order("tag", "shortUrlsCount", "visits", "nonBotVisits")
	if err := c.query.done(); err != nil {
		return err
	}
	byTag := map[string]tagStats{}
	err := h.Lister.Each(ctx, c.caller, func(l *links.Link) {
		for _, tag := range l.Tags {
			if strings.Contains(store.Fold(tag), search) {
				s := byTag[tag]
				s.Tag, s.ShortURLsCount = tag, s.ShortURLsCount+1
				s.VisitsSummary.add(l.Clicks, l.Bots)
				byTag[tag] = s
			}
		}
	})
	if err != nil {
		return err
	}
	all := slices.SortedFunc(maps.Values(byTag), func(a, b tagStats) int {
		return cmp.Or(cmp.Compare(a.number(field), b.number(field)), strings.Compare(a.Tag, b.Tag))
	})
	if !ascending {
		slices.Reverse(all)
	}
	return c.reply(map[string]page[tagStats]{"tags": cut(paging, all)})
}

// number returns the count that a field of orderBy names, or 0 if it names none.
func (s tagStats) number(field string) uint64 {
	switch field {
	case "shortUrlsCount":
		return uint64(s.ShortURLsCount)
	case "visits":
		return s.VisitsSummary.Total
	case "nonBotVisits":
		return s.VisitsSummary.NonBots
	}
	return 0
}

type domain struct {
	Domain    string    `json:"domain"`
	IsDefault bool      `json:"isDefault"`
	Redirects redirects `json:"redirects"`
}

type redirects struct {
	BaseURL         *string `json:"baseUrlRedirect"`
	Regular404      *string `json:"regular404Redirect"`
	InvalidShortURL *string `json:"invalidShortUrlRedirect"`
}

func redirectsOf(d *domains.Domain) redirects {
	return redirects{nullIfEmpty(d.RootURL), nullIfEmpty(d.NotFoundURL), nullIfEmpty(d.NotFoundURL)}
}

func (h *handler) domains(ctx context.Context, c *call) error {
	if err := c.query.done(); err != nil {
		return err
	}
	further, err := h.Domains.List(ctx, c.caller)
	if err != nil {
		return err
	}
	type list struct {
		Data             []domain  `json:"data"`
		DefaultRedirects redirects `json:"defaultRedirects"`
	}
	defaults := redirectsOf(h.Domains.ForHost(nil))
	all := list{[]domain{{h.Domains.Base.Host, true, defaults}}, defaults}
	for i := range further {
		all.Data = append(all.Data, domain{further[i].Host, false, redirectsOf(&further[i])})
	}
	return c.reply(map[string]list{"domains": all})
}
