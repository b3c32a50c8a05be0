package shares

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

// State says whether a share's URL works.
type State string

// The states. A share that has expired is gone.
const (
	Working State = "working"
	// NoAccess means that its maker may no longer share what it reports on, or that its link has changed hands.
	NoAccess State = "no_access"
)

// Share is a shared report, as those who manage it see it.
type Share struct {
	ID          string          `json:"id"`
	URL         string          `json:"url" doc:"Whoever has it can read the report"`
	Title       string          `json:"title"`
	Link        string          `json:"link,omitempty" doc:"The short URL of the link that it reports on, if you may still see that"`
	Filter      *Filter         `json:"filter,omitempty"`
	Workspace   store.Workspace `json:"workspace" nullable:"true" doc:"Null unless it reports on one workspace's links"`
	HasPassword bool            `json:"hasPassword"`
	ShowRevenue bool            `json:"showRevenue"`
	TZ          string          `json:"tz"`
	State       State           `json:"state" enum:"working,no_access"`
	CreatedBy   store.Owner     `json:"createdBy"`
	CreatedAt   time.Time       `json:"createdAt"`
	ExpiresAt   *time.Time      `json:"expiresAt"`
}

func (s *Service) show(ctx context.Context, caller access.Caller, row store.Row[record]) (Share, error) {
	r := &row.Value
	share := Share{
		ID: row.Key, URL: s.cfg.BaseURL + Path + row.Key + r.Secret, Title: r.Title, Workspace: r.Holder.Workspace,
		ShowRevenue: r.ShowRevenue,
		HasPassword: r.PasswordHash != "", TZ: r.TZ, State: Working, CreatedBy: r.Maker.Name, CreatedAt: r.CreatedAt,
	}
	if !row.Expires.IsZero() {
		share.ExpiresAt = new(row.Expires.UTC())
	}
	_, err := s.viewOf(ctx, row)
	if errors.Is(err, errNoAccess) {
		share.State = NoAccess
	} else if err != nil {
		return Share{}, err
	}
	if r.Link == 0 {
		share.Filter = &Filter{Selection: r.Selection, All: r.Selection.Empty()}
		return share, nil
	}
	l, err := s.cfg.Links.GetByID(ctx, caller, r.Link)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Share{}, err
	}
	share.Link = l.ShortURL
	return share, nil
}

// manages reports whether the caller may see and revoke a share. They then get its
// URL, so they must be allowed to share everything that it can show.
func (s *Service) manages(ctx context.Context, caller access.Caller, r *record) (bool, error) {
	switch {
	case !caller.CanOn(access.ShareReports, r.Holder):
		return false, nil
	case caller.CanOnAll(access.ShareReports) || !r.followsMaker():
		return true, nil
	}
	// The caller has the maker's name, but may be a later account, or a token with a lesser role.
	origin, err := s.cfg.Accounts.OriginOf(ctx, caller)
	if err != nil || origin.AccountID != r.Maker.AccountID {
		return false, err
	}
	maker, err := s.cfg.Accounts.RightsNow(ctx, r.Maker)
	return caller.ReachesAllOf(maker, access.ShareReports), err
}

// List returns the shares that the caller manages, newest first.
func (s *Service) List(ctx context.Context, caller access.Caller) ([]Share, error) {
	if err := caller.CheckSomewhere(access.ShareReports); err != nil {
		return nil, err
	}
	rows, err := s.unexpired(ctx)
	if err != nil {
		return nil, err
	}
	shares := []Share{}
	for _, row := range rows {
		managed, err := s.manages(ctx, caller, &row.Value)
		if err != nil {
			return nil, fmt.Errorf("reading the maker of a shared report: %w", err)
		}
		if !managed {
			continue
		}
		share, err := s.show(ctx, caller, row)
		if err != nil {
			return nil, err
		}
		shares = append(shares, share)
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return shares, nil
}

// Revoke deletes a share. Its URL stops working at once.
func (s *Service) Revoke(ctx context.Context, caller access.Caller, id string) error {
	if err := caller.CheckSomewhere(access.ShareReports); err != nil {
		return err
	}
	return store.Retry(ctx, func() error {
		row, err := s.byID(ctx, id)
		if err != nil {
			return err
		}
		managed, err := s.manages(ctx, caller, &row.Value)
		if err != nil {
			return fmt.Errorf("reading the maker of a shared report: %w", err)
		}
		if !managed {
			return errNoShare()
		}
		return s.cfg.Store.Commit(ctx, store.Change{Records: append(s.auditWrites(caller, audit.ShareRevoked, row), table.Delete(row))})
	})
}

var idPattern = regexp.MustCompile(`^[a-z2-7]{` + strconv.Itoa(idLength) + `}$`)

// byID returns a share that has not expired.
func (s *Service) byID(ctx context.Context, id string) (store.Row[record], error) {
	if !idPattern.MatchString(id) {
		return store.Row[record]{}, errNoShare()
	}
	row, err := table.Get(ctx, s.cfg.Store, id)
	if err != nil {
		return row, fmt.Errorf("reading a shared report: %w", err)
	}
	if !row.Live(s.cfg.Now()) {
		return row, errNoShare()
	}
	return row, nil
}

// errNoShare is the one answer for a share that never was, has ended or is not the caller's.
func errNoShare() error {
	return fault.New(fault.NotFound, "there is no such report; it may have expired or been revoked")
}
