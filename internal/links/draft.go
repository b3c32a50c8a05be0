package links

import (
	"context"

	"hop/encode"
	"hop/internal/accounts"
	"hop/internal/accounts/password"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/store"
)

const maxCodeLength = 32

// Draft asks for a new link. Only its URL is required.
type Draft struct {
	Fields
	Alias      string `json:"alias,omitempty" maxLength:"64" doc:"The code to use in place of a generated one"`
	Domain     string `json:"domain,omitempty" doc:"A registered domain; empty for the default one"`
	Password   string `json:"password,omitempty" nullable:"true" doc:"What visitors must type first"`
	CodeLength int    `json:"codeLength,omitempty" minimum:"7" maximum:"32" default:"7" doc:"8 to 32 gives a random code of that length"`
	Reuse      bool   `json:"reuse,omitempty" doc:"Return the caller's active link with the same domain, destination and options, if there is one"`
	// AnyLabels lets Reuse return a link with another title, tags or metadata.
	AnyLabels bool `json:"-"`
}

// mayCreate refuses callers who can create no link at all.
func (s *Service) mayCreate(caller accounts.Caller) error {
	switch {
	case caller.Role == accounts.Anonymous && !s.Public:
		return fault.New(fault.Unauthorized, "creating a link needs a token")
	case caller.Role == accounts.Viewer:
		return fault.New(fault.Forbidden, "a viewer may not create links")
	}
	return nil
}

// prepare validates a draft, and returns its link without an id, a generated
// code or a password hash.
func (s *Service) prepare(ctx context.Context, caller accounts.Caller, d *Draft) (store.Link, error) {
	now := s.now()
	l := store.Link{Version: 1, Owner: caller.Name, CreatedAt: now, UpdatedAt: now}
	err := s.setFields(&l, d.Fields)
	if err != nil {
		return l, err
	}
	if l.Domain, err = s.Site.Resolve(ctx, d.Domain); err != nil {
		return l, err
	}
	switch {
	case d.CodeLength != 0 && (d.CodeLength < encode.Length || d.CodeLength > maxCodeLength):
		return l, fault.New(fault.Invalid, "codeLength must be from %d to %d, not %d", encode.Length, maxCodeLength, d.CodeLength).In("codeLength")
	case d.CodeLength > encode.Length && d.Alias != "":
		return l, fault.New(fault.Invalid, "give either an alias or a codeLength, not both").In("codeLength")
	}
	if err := checkPassword(d.Password); err != nil {
		return l, err
	}
	if caller.Role == accounts.Anonymous {
		if err := checkPlain(&l, d); err != nil {
			return l, err
		}
	}
	if d.Alias == "" {
		return l, nil
	}
	alias, err := s.newAlias(d.Alias)
	if err != nil {
		return l, err
	}
	l.Codes = []store.Code{alias}
	return l, s.checkTakesNoVisitors(ctx, caller, &l, alias.Text)
}

// checkPlain refuses what would let a stranger show a reviewer one
// destination and a victim another.
func checkPlain(l *store.Link, d *Draft) error {
	for _, option := range []struct {
		field string
		set   bool
	}{
		{"rules", l.Rules != nil}, {"variants", l.Variants != nil}, {"fallbackUrl", l.FallbackURL != ""},
		{"password", d.Password != ""}, {"confirm", l.Confirm}, {"maxClicks", l.MaxClicks > 0},
		{"forwardQuery", l.ForwardQuery}, {"forwardPath", l.ForwardPath}, {"startsAt", !l.StartsAt.IsZero()},
		{"redirectStatus", l.RedirectStatus != 0}, {"preview", l.Preview != store.Preview{}},
		{"tags", l.Tags != nil}, {"metadata", l.Metadata != nil}, {"domain", l.Domain != ""}, {"check", l.NoCheck},
	} {
		if option.set {
			return fault.New(fault.Forbidden, "without signing in, only plain links can be created; leave out %s", option.field).In(option.field)
		}
	}
	return destination.CheckPublic(l.URL)
}

func checkPassword(plain string) error {
	if len(plain) > maxPasswordBytes {
		return fault.New(fault.Invalid, "the password is %d bytes long, and the limit is %d", len(plain), maxPasswordBytes).In("password")
	}
	return nil
}

// hashPassword returns "" for no password.
func hashPassword(plain string) string {
	if plain == "" {
		return ""
	}
	return password.Hash(plain)
}
