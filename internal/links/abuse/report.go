// Package abuse takes visitors' reports of links and keeps them in a queue for
// admins to review. A report never changes a link by itself.
package abuse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/notify/events"
	"hop/internal/platform/duration"
	"hop/internal/platform/fault"
	"hop/internal/ratelimit"
	"hop/store"
)

// Reason is what a visitor says is wrong with a link. The values are stored.
type Reason string

// The reasons.
const (
	Phishing Reason = "phishing"
	Malware  Reason = "malware"
	Spam     Reason = "spam"
	Illegal  Reason = "illegal"
	Other    Reason = "other"
)

// Reasons returns every reason, in the order in which a form offers them.
func Reasons() []Reason { return []Reason{Phishing, Malware, Spam, Illegal, Other} }

const (
	// MaxText bounds what a visitor may write, in characters.
	MaxText = 1000
	// keptNotes is how many of a link's reports are kept in full.
	keptNotes = 5
	// limitSubject is what the login rules count reports under. No account can have this name.
	limitSubject = "abuse:report"
)

// Report is what a visitor sends.
type Report struct {
	Link   string `json:"link" doc:"The short URL, or only its code"`
	Domain string `json:"domain,omitempty" doc:"The domain of a bare code; empty for the default one"`
	Reason Reason `json:"reason" enum:"phishing,malware,spam,illegal,other"`
	Text   string `json:"text,omitempty" maxLength:"1000" doc:"What the visitor saw"`
}

// Note is a report as it is kept. It says nothing of who sent it.
type Note struct {
	Reason Reason    `json:"reason" enum:"phishing,malware,spam,illegal,other"`
	Text   string    `json:"text"`
	At     time.Time `json:"at"`
}

// Summary is all that is kept of one link's open reports, however many arrive.
// Its JSON names are part of the stored format.
type Summary struct {
	Count   uint64            `json:"count" doc:"Reports since the link was last reviewed"`
	Reasons map[Reason]uint64 `json:"reasons" doc:"How many of them gave each reason"`
	FirstAt time.Time         `json:"firstAt"`
	Latest  []Note            `json:"latest" doc:"The last five, newest first"`
}

// summaries is keyed by link id. It holds nothing else of the link, which is
// read afresh whenever the queue is shown.
var summaries = store.Table[Summary]{Kind: links.ReportKind}

// Config is what a Service needs.
type Config struct {
	Store   store.Store
	Links   *links.Service
	Domains *domains.Service
	Limiter *ratelimit.Limiter
	Events  *events.Outbox
	Now     func() time.Time
}

// Service takes reports and serves the queue, checking each caller's rights.
type Service struct{ cfg Config }

// New returns a Service.
func New(c Config) *Service { return &Service{cfg: c} }

// Submit files a report, for any caller. It tells no more of a link than a
// visit would: whether there is one.
func (s *Service) Submit(ctx context.Context, caller access.Caller, r Report) error {
	note, err := r.note(s.cfg.Now())
	if err != nil {
		return err
	}
	// Unknown codes count too, or reports would be a free way to guess them.
	if err := s.chargeLimit(ctx, caller); err != nil {
		return err
	}
	link, err := s.find(ctx, r)
	if err != nil || link.State == store.Purged {
		return err
	}
	return s.save(ctx, link, note)
}

func (r Report) note(now time.Time) (Note, error) {
	text := strings.TrimSpace(strings.ReplaceAll(r.Text, "\r\n", "\n"))
	unprintable := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	switch length := utf8.RuneCountInString(text); {
	case strings.TrimSpace(r.Link) == "":
		return Note{}, fault.New(fault.Invalid, "give the short URL that you want to report").In("link")
	case len(r.Link) > destination.MaxBytes:
		return Note{}, fault.New(fault.Invalid, "the short URL is %d bytes long, and the limit is %d", len(r.Link), destination.MaxBytes).In("link")
	case !slices.Contains(Reasons(), r.Reason):
		return Note{}, fault.New(fault.Invalid, "the reason must be phishing, malware, spam, illegal or other, not %.40q", r.Reason).In("reason")
	case length > MaxText:
		return Note{}, fault.New(fault.Invalid, "the text has %d characters, and the limit is %d", length, MaxText).In("text")
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unprintable):
		return Note{}, fault.New(fault.Invalid, "the text holds control characters or invalid UTF-8").In("text")
	}
	return Note{Reason: r.Reason, Text: text, At: now.Truncate(time.Second).UTC()}, nil
}

// chargeLimit counts a report against its address as a failed sign-in would be.
func (s *Service) chargeLimit(ctx context.Context, caller access.Caller) error {
	if caller.Can(access.SkipLimits) {
		return nil
	}
	_, err := s.cfg.Limiter.Attempt(ctx, caller.Addr, limitSubject, func() bool { return false })
	if fault.Is(err, fault.RateLimited) {
		refusal := *fault.From(err)
		refusal.Detail = "too many reports have come from this address; try again in " + duration.Wait(refusal.RetryAfter)
		return &refusal
	}
	return err
}

// find returns the link that a visit to the reported address would reach.
func (s *Service) find(ctx context.Context, r Report) (*store.Link, error) {
	hosts := s.cfg.Domains
	text := strings.TrimSpace(r.Link)
	domain, path, own := hosts.Own(text)
	if !own {
		domain, path, own = hosts.Own(hosts.Base.Scheme + "://" + text)
	}
	if !own {
		if strings.Contains(text, "://") {
			return nil, fault.New(fault.Invalid, "%.100q is not one of this site's short URLs, which look like %s/CODE", text, hosts.Base).In("link")
		}
		// Anyone can visit a workspace's domain, and so may report its links.
		named, err := hosts.Resolve(ctx, access.Local(), r.Domain)
		if err != nil {
			return nil, err
		}
		domain, path = named, strings.TrimPrefix(text, "/")
	}
	match, err := s.cfg.Links.Find(ctx, domain, path)
	if err != nil {
		return nil, err
	}
	if l := match.Link; l == nil || l.State == store.Active && s.cfg.Now().Before(l.StartsAt) {
		return nil, fault.New(fault.NotFound, "there is no link at %.100q; check the spelling", text).In("link")
	}
	return match.Link, nil
}

// save is the one place where a new report is committed.
func (s *Service) save(ctx context.Context, link *store.Link, note Note) error {
	err := store.Retry(ctx, func() error {
		row, err := summaries.Get(ctx, s.cfg.Store, link.ID.String())
		if err != nil {
			return err
		}
		row.Value.add(note)
		change := store.Change{Records: []store.RecordWrite{summaries.Put(row)}}
		// Only joining the queue is an event, or a flood of reports would be one of messages.
		if row.Version == store.Absent {
			s.cfg.Events.Add(ctx, &change, events.LinkReported, link)
		}
		return s.cfg.Store.Commit(ctx, change)
	})
	if err != nil {
		return fmt.Errorf("storing a report of link %s: %w", link.ID, err)
	}
	return nil
}

func (s *Summary) add(note Note) {
	if s.Count == 0 {
		s.FirstAt, s.Reasons = note.At, map[Reason]uint64{}
	}
	s.Count++
	s.Reasons[note.Reason]++
	s.Latest = append([]Note{note}, s.Latest[:min(len(s.Latest), keptNotes-1)]...)
}
