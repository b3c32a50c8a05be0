package shlink

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// shortURL is a link as Shlink's clients see it.
type shortURL struct {
	ShortCode        string       `json:"shortCode"`
	ShortURL         string       `json:"shortUrl"`
	LongURL          string       `json:"longUrl"`
	DateCreated      *date        `json:"dateCreated"`
	VisitsSummary    visitSummary `json:"visitsSummary"`
	Tags             []string     `json:"tags"`
	Meta             limits       `json:"meta"`
	Domain           *string      `json:"domain"`
	Title            *string      `json:"title"`
	Crawlable        bool         `json:"crawlable"`
	ForwardQuery     bool         `json:"forwardQuery"`
	HasRedirectRules bool         `json:"hasRedirectRules"`
}

type limits struct {
	ValidSince *date   `json:"validSince"`
	ValidUntil *date   `json:"validUntil"`
	MaxVisits  *uint64 `json:"maxVisits"`
}

type visitSummary struct {
	Total   uint64 `json:"total"`
	NonBots uint64 `json:"nonBots"`
	Bots    uint64 `json:"bots"`
}

func (s *visitSummary) add(clicks, bots uint64) {
	s.Total, s.NonBots, s.Bots = s.Total+clicks+bots, s.NonBots+clicks, s.Bots+bots
}

// date is written as Shlink writes times, with +00:00 in place of Z.
type date time.Time

const dateLayout = "2006-01-02T15:04:05-07:00"

func (d date) MarshalText() ([]byte, error) {
	return time.Time(d).AppendFormat(nil, dateLayout), nil
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func present(l *links.Link) shortURL {
	s := shortURL{
		ShortCode: l.Code, ShortURL: l.ShortURL, LongURL: l.URL, DateCreated: new(date(l.CreatedAt)), Tags: l.Tags,
		Meta:   limits{ValidSince: (*date)(l.StartsAt), ValidUntil: (*date)(l.ExpiresAt), MaxVisits: l.MaxClicks},
		Domain: nullIfEmpty(l.Domain), Title: nullIfEmpty(l.Title),
		ForwardQuery: l.ForwardQuery, HasRedirectRules: len(l.Rules)+len(l.Variants) > 0,
	}
	s.VisitsSummary.add(l.Clicks, l.Bots)
	return s
}

func (h *handler) create(ctx context.Context, c *call) error {
	if err := c.query.done(); err != nil {
		return err
	}
	b, err := c.readBody()
	if err != nil {
		return err
	}
	draft, err := b.draft()
	if err != nil {
		return err
	}
	link, _, err := h.Links.Create(ctx, c.caller, draft, links.Idempotency{})
	if fault.Is(err, fault.AliasTaken) {
		p := problemOf(err)
		p.CustomSlug, p.Domain = draft.Alias, draft.Domain
		return p
	}
	if err != nil {
		return err
	}
	return c.reply(present(&link))
}

// shorten creates a link for a client that can only GET.
func (h *handler) shorten(ctx context.Context, c *call) error {
	draft := links.Draft{
		Fields: links.Fields{URL: c.query.text("longUrl"), ForwardQuery: true},
		Domain: c.query.text("domain"),
	}
	if !c.query.Has("format") && strings.HasPrefix(c.r.Header.Get("Accept"), "text/plain") {
		c.query.Set("format", "txt")
	}
	format := c.query.choice("format", "json", "txt")
	if err := c.query.done(); err != nil {
		return err
	}
	link, _, err := h.Links.Create(ctx, c.caller, draft, links.Idempotency{})
	if err != nil {
		return err
	}
	if format == "json" {
		return c.reply(present(&link))
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(c.w, link.ShortURL)
	return nil
}

// find returns the link in the request's path.
func (h *handler) find(ctx context.Context, c *call) (links.Link, error) {
	ref := links.Ref{Domain: c.query.text("domain"), Code: c.code}
	if err := c.query.done(); err != nil {
		return links.Link{}, err
	}
	link, err := h.Find(ctx, c.caller, ref)
	if fault.Is(err, fault.NotFound) {
		p := problemOf(err)
		p.ShortCode, p.Domain = ref.Code, ref.Domain
		return link, p
	}
	return link, err
}

func (h *handler) get(ctx context.Context, c *call) error {
	link, err := h.find(ctx, c)
	if err != nil {
		return err
	}
	return c.reply(present(&link))
}

func (h *handler) edit(ctx context.Context, c *call) error {
	before, err := h.find(ctx, c)
	if err != nil {
		return err
	}
	b, err := c.readBody()
	if err != nil {
		return err
	}
	link, err := h.Links.Update(ctx, c.caller, before.Ref(), links.AnyVersion, func(e *links.Edit) error {
		return b.apply(&e.Fields, before.Domain)
	})
	if err != nil {
		return err
	}
	return c.reply(present(&link))
}

func (h *handler) delete(ctx context.Context, c *call) error {
	link, err := h.find(ctx, c)
	if err != nil {
		return err
	}
	if _, err := h.Links.SetStatus(ctx, c.caller, link.Ref(), links.AnyVersion, store.StatusDeleted); err != nil {
		return err
	}
	c.w.WriteHeader(http.StatusNoContent)
	return nil
}
