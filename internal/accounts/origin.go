package accounts

import (
	"context"

	"hop/internal/access"
	"hop/store"
)

// Origin says who started something that lasts, such as an invitation or an import. The JSON names are part of the stored format.
type Origin struct {
	Name store.Owner `json:"name"`
	// AccountID is empty for the local caller.
	AccountID string `json:"accountId,omitempty"`
	// Token is the id of the token that was used, if one was.
	Token string `json:"token,omitempty"`
}

// OriginOf returns the origin of what the caller starts now.
func (s *Service) OriginOf(ctx context.Context, c access.Caller) (Origin, error) {
	by, err := s.makerOf(ctx, c)
	origin := Origin{Name: by.CreatedBy, AccountID: by.MakerID}
	if c.ByToken {
		origin.Token = c.Credential
	}
	return origin, err
}

// RightsNow returns the present rights of the origin's token, or of its account if no token was used.
// The caller is zero if the token or the account is gone. Signing out changes nothing.
func (s *Service) RightsNow(ctx context.Context, origin Origin) (access.Caller, error) {
	if origin.Token == "" {
		return s.CallerOf(ctx, origin.Name, origin.AccountID, access.Grant{Role: access.Admin})
	}
	h, err := s.holder(ctx, tokenTable, origin.Token)
	if h == nil || h.Value.expired(s.now()) {
		return access.Caller{}, err
	}
	return h.caller, nil
}
