package links

import (
	"context"

	"hop/analytics"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
	"hop/store"
)

// Stats reports one link's clicks.
func (s *Service) Stats(ctx context.Context, caller accounts.Caller, ref Ref, p analytics.Params) (analytics.Report, error) {
	l, err := s.load(ctx, caller, ref)
	if err != nil {
		return analytics.Report{}, err
	}
	return s.Clicks.Report(ctx, []store.LinkID{l.ID}, p)
}

// SiteStats reports the clicks of all the links that the caller may see.
func (s *Service) SiteStats(ctx context.Context, caller accounts.Caller, p analytics.Params) (analytics.Report, error) {
	scope, err := s.Scope(ctx, caller)
	if err != nil {
		return analytics.Report{}, err
	}
	return s.Clicks.Report(ctx, scope, p)
}

// TopLink is a link with its clicks in a range of time.
type TopLink struct {
	Link   Link   `json:"link"`
	Clicks uint64 `json:"clicks"`
}

// TopLinks returns up to n of the most clicked links that the caller may see.
func (s *Service) TopLinks(ctx context.Context, caller accounts.Caller, p analytics.Params, n int) ([]TopLink, error) {
	scope, err := s.Scope(ctx, caller)
	if err != nil {
		return nil, err
	}
	leaders, err := s.Clicks.TopLinks(ctx, scope, p, n)
	if err != nil {
		return nil, err
	}
	top := []TopLink{}
	for _, leader := range leaders {
		link, err := s.GetByID(ctx, caller, leader.Link)
		if fault.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		top = append(top, TopLink{Link: link, Clicks: leader.Clicks})
	}
	return top, nil
}

// Scope returns what the caller's overview adds up: the whole site, or a
// member's own links.
func (s *Service) Scope(ctx context.Context, caller accounts.Caller) ([]store.LinkID, error) {
	q, err := s.Query(ctx, caller, Filter{Status: "all", Limit: MaxPage})
	if err != nil || q.Owner == "" {
		return []store.LinkID{store.Site}, err
	}
	var ids []store.LinkID
	for {
		page, err := s.Store.Links(ctx, q)
		if err != nil {
			return nil, err
		}
		for i := range page.Links {
			ids = append(ids, page.Links[i].ID)
		}
		if q.After = page.Next; q.After == (store.Cursor{}) {
			return ids, nil
		}
	}
}
