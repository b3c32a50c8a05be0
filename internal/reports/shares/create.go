package shares

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/accounts/password"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/platform/zone"
	"hop/store"
)

const (
	maxTitle    = 200
	maxPassword = 1024
	// maxFilter is the most bytes that a selection may take as a query.
	maxFilter = 8 << 10
	// maxPerMaker keeps the list short enough to be read whole.
	maxPerMaker = 1000

	idLength = 12
)

// NewShare asks for a shared report. It has either a link or a filter.
type NewShare struct {
	Title       string     `json:"title,omitempty" maxLength:"200" doc:"The report's heading"`
	Link        string     `json:"link,omitempty" doc:"A code on the default domain, or a short URL"`
	Filter      *Filter    `json:"filter,omitempty"`
	Password    string     `json:"password,omitempty" doc:"Readers must type it first"`
	ExpiresAt   *time.Time `json:"expiresAt,omitempty"`
	ShowRevenue bool       `json:"showRevenue,omitempty" doc:"Show the revenue of conversions, beside their number"`
	TZ          string     `json:"tz,omitempty" doc:"The zone of the report's days, such as Europe/Berlin; UTC by default"`
}

func (in *NewShare) check(now time.Time) error {
	invalid := func(field, format string, args ...any) error {
		return fault.New(fault.Invalid, format, args...).In(field)
	}
	switch {
	case (in.Link == "") == (in.Filter == nil):
		return invalid("filter", "a shared report needs either a link or a filter")
	case in.Filter != nil && in.Filter.Selection.Empty() && !in.Filter.All:
		return invalid("filter", `the filter has no condition; to report on every link, give the filter {"all":true}`)
	case in.Filter != nil && len(in.Filter.Selection.Values().Encode()) > maxFilter:
		return invalid("filter", "the filter is longer than %d KiB", maxFilter>>10)
	case !utf8.ValidString(in.Title) || strings.ContainsFunc(in.Title, unicode.IsControl):
		return invalid("title", "title must be one line of text")
	case utf8.RuneCountInString(in.Title) > maxTitle:
		return invalid("title", "title can have at most %d characters", maxTitle)
	case len(in.Password) > maxPassword:
		return invalid("password", "password can have at most %d bytes", maxPassword)
	case in.ExpiresAt != nil && !in.ExpiresAt.Truncate(time.Second).After(now):
		return invalid("expiresAt", "expiresAt must be in the future")
	case in.ExpiresAt != nil && in.ExpiresAt.After(now.AddDate(100, 0, 0)):
		return invalid("expiresAt", "expiresAt must be within 100 years; leave it out for a report that never expires")
	case zone.Parse(in.TZ) == nil:
		return invalid("tz", "tz must be a zone such as Europe/Berlin, not %s", fault.Quote(in.TZ))
	}
	return nil
}

// Create makes a share.
func (s *Service) Create(ctx context.Context, caller access.Caller, in NewShare) (Share, error) {
	if err := caller.CheckSomewhere(access.ShareReports); err != nil {
		return Share{}, err
	}
	now := s.cfg.Now().UTC()
	if err := in.check(now); err != nil {
		return Share{}, err
	}
	r, err := s.subjectOf(ctx, caller, in)
	if err != nil {
		return Share{}, err
	}
	r.Maker, err = s.cfg.Accounts.OriginOf(ctx, caller)
	if err != nil {
		return Share{}, fmt.Errorf("reading the account %q: %w", caller.Name, err)
	}
	if err := s.checkRoom(ctx, r.Maker.AccountID); err != nil {
		return Share{}, err
	}
	r.Title = cmp.Or(strings.TrimSpace(in.Title), "Link report")
	r.ShowRevenue = in.ShowRevenue
	r.TZ = cmp.Or(in.TZ, "UTC")
	r.Secret = strings.ToLower(rand.Text())
	r.CreatedAt = now.Truncate(time.Second)
	if in.Password != "" {
		r.PasswordHash = password.Hash(in.Password)
	}
	row := store.Row[record]{Key: strings.ToLower(rand.Text()[:idLength]), Value: r}
	if in.ExpiresAt != nil {
		row.Expires = in.ExpiresAt.UTC().Truncate(time.Second)
	}
	if err := store.Retry(ctx, func() error { return s.insert(ctx, caller, row) }); err != nil {
		return Share{}, fmt.Errorf("storing a shared report: %w", err)
	}
	return s.show(ctx, caller, row)
}

// subjectOf returns a record with only what it reports on and its holder, if the caller may share that.
func (s *Service) subjectOf(ctx context.Context, caller access.Caller, in NewShare) (record, error) {
	if in.Filter != nil {
		selection, err := s.Resolve(ctx, caller, in.Filter.Selection)
		return record{Selection: selection, Holder: access.Target{Owner: caller.Name, Workspace: selection.Workspace}.Holder()}, err
	}
	l, err := s.cfg.Links.Stored(ctx, caller, links.Ref{Code: in.Link})
	if err != nil {
		return record{}, err
	}
	return record{Link: l.ID, Holder: access.Link(&l).Holder()}, caller.CheckOn(access.ShareReports, access.Link(&l))
}

// Resolve returns a selection as the caller's share would have it, or the reason why they may not share it.
// A confined token, or a guest who edits only one workspace, need not name the workspace.
func (s *Service) Resolve(ctx context.Context, caller access.Caller, sel links.Selection) (_ links.Selection, err error) {
	if !sel.Personal {
		sel.Workspace = cmp.Or(sel.Workspace, caller.DefaultWorkspace())
	}
	if sel.Workspace == "" {
		err = caller.Check(access.ShareReports)
	} else {
		err = s.cfg.Accounts.CheckWorkspace(ctx, caller, access.ShareReports, sel.Workspace)
	}
	if err != nil {
		return sel, err
	}
	return sel, s.cfg.Reports.Check(ctx, caller.Sharing(), sel)
}

func (s *Service) checkRoom(ctx context.Context, accountID string) error {
	rows, err := s.unexpired(ctx)
	made := slices.DeleteFunc(rows, func(row store.Row[record]) bool { return row.Value.Maker.AccountID != accountID })
	if len(made) >= maxPerMaker {
		return fault.New(fault.Conflict, "you have %d shared reports, which is the limit; revoke some first", maxPerMaker)
	}
	return err
}

func (s *Service) insert(ctx context.Context, caller access.Caller, row store.Row[record]) error {
	writes := append(s.auditWrites(caller, audit.ShareCreated, row), table.Put(row))
	if name := row.Value.Holder.Workspace; name != "" {
		hold, err := s.cfg.Accounts.HoldWorkspace(ctx, name)
		if err != nil {
			return err
		}
		writes = append(writes, hold...)
	}
	return s.cfg.Store.Commit(ctx, store.Change{Records: writes})
}

func (s *Service) auditWrites(by access.Caller, action audit.Action, row store.Row[record]) []store.RecordWrite {
	return audit.Entry{
		Time: s.cfg.Now(), Actor: by.Name, Action: action, Target: row.Key,
		Workspace: row.Value.Holder.Workspace, Detail: strconv.Quote(row.Value.Title),
	}.Writes()
}
