package yourls

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/web/internal/listing"
)

const (
	// version is the release of YOURLS whose API this is.
	version = "1.10"
	// schemaVersion is the version of that release's database.
	schemaVersion = "507"
	// noPlainStats is the plain reply of the actions that have none.
	noPlainStats = "statistics need format=json or format=xml"
)

func (h *handler) shorten(ctx context.Context, caller access.Caller, p params) (reply, error) {
	draft := links.Draft{
		Fields: links.Fields{URL: p["url"], Title: p["title"]},
		Alias:  strings.TrimSpace(p["keyword"]), Reuse: true, Ignore: ignoreLabels,
	}
	link, reused, err := h.Links.Create(ctx, caller, draft, links.Idempotency{})
	if err != nil {
		return reply{}, err
	}
	message := link.URL + " added to database"
	if reused {
		message = link.URL + " already exists in database"
	}
	return reply{
		Status: "success", StatusCode: http.StatusOK, Message: message, Title: &link.Title, ShortURL: link.ShortURL,
		URL:    &created{Keyword: link.Code, URL: link.URL, Title: link.Title, Date: link.CreatedAt.Format(time.DateTime)},
		simple: link.ShortURL,
	}, nil
}

// ignoreLabels lets a link with another title, tags or metadata count as the one asked for.
func ignoreLabels(have, asked *links.Fields) {
	have.Title, have.Tags, have.Metadata = asked.Title, asked.Tags, asked.Metadata
}

// find returns the link that the parameter shorturl names, by its code or its URL.
func (h *handler) find(ctx context.Context, caller access.Caller, p params) (links.Link, error) {
	return h.Find(ctx, caller, links.Ref{Code: strings.TrimSpace(p["shorturl"])})
}

func (h *handler) expand(ctx context.Context, caller access.Caller, p params) (reply, error) {
	link, err := h.find(ctx, caller, p)
	r := success(link.URL)
	r.Keyword, r.ShortURL, r.LongURL, r.Title = link.Code, link.ShortURL, link.URL, &link.Title
	return r, err
}

func (h *handler) linkStats(ctx context.Context, caller access.Caller, p params) (reply, error) {
	link, err := h.find(ctx, caller, p)
	r := success(noPlainStats)
	r.Link = new(summarize(&link))
	return r, err
}

func (h *handler) stats(ctx context.Context, caller access.Caller, p params) (reply, error) {
	request := listing.Request{Name: cmp.Or(p["filter"], "top")}
	switch request.Name {
	case "top":
		request.By = listing.StoredClicks
	case "bottom":
		request.By, request.Ascending = listing.Clicks, true
	case "last":
		request.By = listing.Created
	case "rand", "random":
		request.By = listing.Random
	default:
		return reply{}, fault.New(fault.Invalid, "filter must be top, bottom, last or rand, not %.40q", request.Name)
	}
	var err error
	request.Size, err = p.count("limit")
	if err != nil {
		return reply{}, err
	}
	request.Offset, err = p.count("start")
	if err != nil {
		return reply{}, err
	}
	page, sums, err := h.list(ctx, caller, request)
	if request.By == listing.StoredClicks {
		// The counts shown are newer than those that the store ranked by.
		slices.SortStableFunc(page, func(a, b links.Link) int { return cmp.Compare(b.Clicks, a.Clicks) })
	}
	r := success(noPlainStats)
	r.Stats = &sums
	for i := range page {
		r.Links = append(r.Links, summarize(&page[i]))
	}
	return r, err
}

func (h *handler) siteStats(ctx context.Context, caller access.Caller) (reply, error) {
	_, sums, err := h.list(ctx, caller, listing.Request{})
	r := success(noPlainStats)
	r.DBStats = &sums
	return r, err
}

func (h *handler) list(ctx context.Context, caller access.Caller, r listing.Request) (page []links.Link, sums totals, err error) {
	page, sums.Links, err = h.Lister.Page(ctx, caller, r)
	if err != nil {
		return nil, sums, err
	}
	sums.Clicks, _, err = h.Reports.Totals(ctx, caller, links.Selection{})
	return page, sums, err
}

func versions(p params) reply {
	r := reply{Version: version, simple: version}
	if p["db"] == "1" {
		r.DBVersion = schemaVersion
	}
	return r
}

func success(simple string) reply {
	return reply{StatusCode: http.StatusOK, Message: "success", simple: simple}
}

func summarize(l *links.Link) summary {
	return summary{ShortURL: l.ShortURL, URL: l.URL, Title: l.Title, Timestamp: l.CreatedAt.Format(time.DateTime), Clicks: l.Clicks}
}
