package accounts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/accounts/password"
	"hop/internal/platform/fault"
	"hop/store"
)

// SessionLife is how long a sign-in lasts.
const SessionLife = 30 * 24 * time.Hour

// Session describes a signed-in browser.
type Session struct {
	ID   string      `json:"id"`
	User store.Owner `json:"user"`
	// Device is what the sign-in said of the browser, such as "Firefox on Linux".
	Device string `json:"device"`
	// Current marks the session of the caller who is listing them.
	Current    bool       `json:"current"`
	CreatedAt  time.Time  `json:"createdAt"`
	ExpiresAt  time.Time  `json:"expiresAt"`
	LastUsedAt *time.Time `json:"lastUsedAt"`
}

// SignedIn is a new session with the secret for its cookie.
type SignedIn struct {
	Session
	Secret string `json:"-"`
}

// SignIn starts a session for a name and password, or gives fault.Unauthorized
// after the same work whether or not the name exists. It does not limit
// attempts. The device is stored, so it should not be a whole user agent.
func (s *Service) SignIn(ctx context.Context, name, plain, device string) (SignedIn, error) {
	row, err := s.account(ctx, name)
	if err != nil {
		return SignedIn{}, err
	}
	if !password.Check(row.Value.Password, plain) || !row.Value.isUser() {
		s.RecordRefusedSignIn(ctx, name, "wrong name or password")
		return SignedIn{}, fault.New(fault.Unauthorized, "the name or the password is wrong")
	}
	in, writes := s.newSession(row.Value, device)
	if err := s.store.Commit(ctx, store.Change{Records: writes}); err != nil {
		return SignedIn{}, fmt.Errorf("storing a session: %w", err)
	}
	return in, nil
}

func (s *Service) newSession(a account, device string) (SignedIn, []store.RecordWrite) {
	row, secret := s.newCredential(sessionPrefix, a)
	row.Value.Name = fmt.Sprintf("%.100s", strings.ToValidUTF8(device, ""))
	row.Value.Epoch = a.Epoch
	row.Expires = row.Value.CreatedAt.Add(SessionLife)
	entry := s.record(a.Name, audit.SignedIn, string(a.Name), "", row.Value.Name)
	return SignedIn{s.session(row, row.Key), secret}, append(entry, sessionTable.Put(row))
}

func (s *Service) session(row store.Row[credential], currentID string) Session {
	return Session{
		ID: row.Key, User: row.Value.Owner, Device: row.Value.Name, Current: row.Key == currentID,
		CreatedAt: row.Value.CreatedAt, ExpiresAt: row.Expires, LastUsedAt: s.uses.latest(sessionKind, row),
	}
}

// AuthenticateSession returns the caller that a session's secret stands for,
// without an address, or fault.Unauthorized. It never writes to the store.
func (s *Service) AuthenticateSession(ctx context.Context, secret string) (access.Caller, error) {
	h, err := s.verify(ctx, sessionTable, sessionPrefix, secret)
	if err != nil {
		return access.Caller{}, err
	}
	if h == nil || !h.Live(s.now()) || h.Value.Epoch != h.account.Epoch {
		return access.Caller{}, fault.New(fault.Unauthorized, "the session has ended; sign in again")
	}
	s.uses.note(store.RecordKey{Kind: sessionKind, Key: h.Key}, s.stamp())
	return h.caller, nil
}

// Sessions lists a user's sessions, newest first, to an admin or to that user.
func (s *Service) Sessions(ctx context.Context, c access.Caller, name string) ([]Session, error) {
	if err := checkManages(c, name); err != nil {
		return nil, err
	}
	user, err := s.user(ctx, name)
	if err != nil {
		return nil, err
	}
	rows, err := s.heldBy(ctx, sessionTable, user.Value)
	sessions := []Session{}
	for _, row := range rows {
		if row.Live(s.now()) && row.Value.Epoch == user.Value.Epoch {
			sessions = append(sessions, s.session(row, c.Credential))
		}
	}
	slices.SortStableFunc(sessions, func(a, b Session) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return sessions, err
}

// RevokeSession ends a session, for an admin or for its user. To sign out,
// pass the caller's Credential.
func (s *Service) RevokeSession(ctx context.Context, c access.Caller, id string) error {
	if err := c.Check(access.ManageAccount); err != nil {
		return err
	}
	h, err := s.holder(ctx, sessionTable, id)
	switch {
	case err != nil:
		return err
	case h == nil || !c.CanOn(access.ManageAccount, access.OwnedBy(h.account.Name)):
		return fault.New(fault.NotFound, "there is no such session; it may have ended already")
	}
	if err := c.CheckEndSession(h.account.Role); err != nil {
		return err
	}
	return s.revoke(ctx, sessionTable, id, s.record(c.Name, audit.SessionEnded, string(h.account.Name), "", h.Value.Name))
}
