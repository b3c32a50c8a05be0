package accounts

import (
	"cmp"
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// InvitationLife is how long an invitation or a password link works.
	InvitationLife = 7 * 24 * time.Hour
	// InvitationPath is the dashboard's page for both, below the base URL. Its parameter is "token".
	InvitationPath = "/-/invitation"
	// maxInvitations is how many open invitations one workspace can have. Admins may make more.
	maxInvitations = 100
)

// Invitation describes an open invitation, without its link.
type Invitation struct {
	ID            string               `json:"id"`
	Role          access.Role          `json:"role" doc:"The role of the account that it creates"`
	Workspace     store.Workspace      `json:"workspace,omitempty"`
	WorkspaceRole access.WorkspaceRole `json:"workspaceRole,omitempty"`
	Email         string               `json:"email,omitempty"`
	CreatedBy     store.Owner          `json:"createdBy"`
	CreatedAt     time.Time            `json:"createdAt"`
	ExpiresAt     time.Time            `json:"expiresAt"`
}

// OneTimeLink is a link that is never shown again, and what became of mailing it.
type OneTimeLink struct {
	URL       string `json:"url" doc:"Works once, and is never shown again"`
	Mailed    bool   `json:"mailed"`
	MailError string `json:"mailError,omitempty" doc:"Why the link was not mailed to the given address; it works all the same"`
}

// CreatedInvitation is a new invitation with its link.
type CreatedInvitation struct {
	Invitation
	OneTimeLink
}

// NewInvitation describes an invitation to create.
type NewInvitation struct {
	Role          access.Role          `json:"role,omitempty" enum:"admin,member,viewer,guest" doc:"By default guest with a workspace, and otherwise member"`
	Workspace     store.Workspace      `json:"workspace,omitempty"`
	WorkspaceRole access.WorkspaceRole `json:"workspaceRole,omitempty" enum:"viewer,editor,manager" doc:"By default viewer"`
	Email         string               `json:"email,omitempty" doc:"Where to mail the link, if mail is set up"`
}

// PasswordLink lets a user set a new password.
type PasswordLink struct {
	OneTimeLink
	ExpiresAt time.Time `json:"expiresAt"`
}

func showInvitation(row store.Row[invitation]) Invitation {
	i := row.Value
	return Invitation{
		ID: row.Key, Role: i.Role, Workspace: i.Workspace, WorkspaceRole: i.WorkspaceRole, Email: i.Email,
		CreatedBy: i.CreatedBy, CreatedAt: i.CreatedAt, ExpiresAt: row.Expires,
	}
}

// check refuses a malformed invitation, and fills in defaults.
func (in *NewInvitation) check(c access.Caller) (err error) {
	in.Workspace = cmp.Or(in.Workspace, c.Confined)
	if in.Workspace == "" {
		if in.WorkspaceRole != "" {
			return fault.New(fault.Invalid, "a role in a workspace needs a workspace").In("workspace")
		}
		in.Role = cmp.Or(in.Role, access.Member)
	} else {
		in.Role, in.WorkspaceRole = cmp.Or(in.Role, access.Guest), cmp.Or(in.WorkspaceRole, access.WorkspaceViewer)
		if _, err := access.ParseWorkspaceRole(string(in.WorkspaceRole)); err != nil {
			return err.In("workspaceRole")
		}
	}
	if _, err := access.ParseRole(string(in.Role)); err != nil {
		return err
	}
	in.Email, err = cleanEmail(in.Email)
	return err
}

func cleanEmail(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	address, err := mail.ParseAddress(text)
	if err != nil || len(address.Address) > maxNameBytes {
		return "", fault.New(fault.Invalid, "%s is not a mail address, such as ada@example.com", fault.Quote(text)).In("email")
	}
	return address.Address, nil
}

// Invite makes a link with which one person can create an account, or join the
// workspace with the account that they have. A manager can invite only guests.
func (s *Service) Invite(ctx context.Context, c access.Caller, in NewInvitation) (CreatedInvitation, error) {
	if err := cmp.Or(c.CheckSomewhere(access.ManageMembers), in.check(c)); err != nil {
		return CreatedInvitation{}, err
	}
	if err := c.CheckInvite(in.Role, in.Workspace); err != nil {
		return CreatedInvitation{}, err
	}
	var created CreatedInvitation
	err := s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		detail := fmt.Sprint("for a new ", in.Role)
		if in.Workspace != "" {
			if err := s.checkRoomForInvitation(ctx, c, in.Workspace); err != nil {
				return nil, err
			}
			detail += fmt.Sprint(", as ", in.WorkspaceRole)
		}
		row, url, err := s.newInvitation(ctx, c, invitation{Role: in.Role, Workspace: in.Workspace, WorkspaceRole: in.WorkspaceRole, Email: in.Email})
		created = CreatedInvitation{showInvitation(row), OneTimeLink{URL: url}}
		return append(s.record(c.Name, audit.InvitationCreated, row.Key, in.Workspace, detail), invitationTable.Put(row)), err
	})
	if err != nil {
		return CreatedInvitation{}, err
	}
	s.mailInvitation(ctx, c, &created)
	return created, nil
}

func (s *Service) checkRoomForInvitation(ctx context.Context, c access.Caller, name store.Workspace) error {
	if _, err := s.workspace(ctx, c, name); err != nil {
		return err
	}
	if c.Can(access.SkipLimits) {
		return nil
	}
	open, err := s.Invitations(ctx, c, name)
	if len(open) >= maxInvitations {
		return fault.New(fault.Conflict, "%s has %d open invitations, which is the limit; revoke some first", name, maxInvitations)
	}
	return err
}

// newInvitation returns the row of an invitation or a password link, and its URL.
func (s *Service) newInvitation(ctx context.Context, c access.Caller, i invitation) (store.Row[invitation], string, error) {
	origin, err := s.OriginOf(ctx, c)
	i.CreatedBy, i.MakerID, i.MakerToken = origin.Name, origin.AccountID, origin.Token
	id, secret, hash := newSecret(invitationPrefix)
	i.Hash, i.CreatedAt = hash, s.stamp()
	row := store.Row[invitation]{Key: id, Value: i, Expires: i.CreatedAt.Add(InvitationLife)}
	if !c.Expires.IsZero() && c.Expires.Before(row.Expires) {
		row.Expires = c.Expires
	}
	return row, s.baseURL + InvitationPath + "?token=" + secret, err
}

// Invitations lists the open invitations that the caller may manage, newest
// first. With a workspace, it lists only those into that workspace.
func (s *Service) Invitations(ctx context.Context, c access.Caller, name store.Workspace) ([]Invitation, error) {
	if err := c.CheckSomewhere(access.ManageMembers); err != nil {
		return nil, err
	}
	if name != "" {
		if err := s.CheckWorkspace(ctx, c, access.ManageMembers, name); err != nil {
			return nil, err
		}
	}
	rows, err := listAll(ctx, s.store, invitationTable)
	if err != nil {
		return nil, err
	}
	invitations := []Invitation{}
	for _, row := range rows {
		if !manages(c, row.Value) || name != "" && row.Value.Workspace != name {
			continue
		}
		works, err := s.stillWorks(ctx, row)
		if err != nil {
			return nil, err
		}
		if works {
			invitations = append(invitations, showInvitation(row))
		}
	}
	slices.SortStableFunc(invitations, func(a, b Invitation) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return invitations, nil
}

func manages(c access.Caller, i invitation) bool {
	return i.PasswordOf == "" && c.CanOn(access.ManageMembers, access.In(i.Workspace))
}

// RevokeInvitation makes an invitation's link stop working.
func (s *Service) RevokeInvitation(ctx context.Context, c access.Caller, id string) error {
	if err := c.CheckSomewhere(access.ManageMembers); err != nil {
		return err
	}
	return s.commit(ctx, func() ([]store.RecordWrite, error) {
		row, err := getByID(ctx, s.store, invitationTable, id)
		if err != nil {
			return nil, err
		}
		if row.Version == store.Absent || !manages(c, row.Value) {
			return nil, fault.New(fault.NotFound, "there is no such invitation; it may have been used or revoked already")
		}
		return append(s.record(c.Name, audit.InvitationRevoked, id, row.Value.Workspace, ""), invitationTable.Delete(row)), nil
	})
}

// CreatePasswordLink makes a link with which a user sets a new password, in place
// of any earlier link. The old password works until then. Only an admin may.
func (s *Service) CreatePasswordLink(ctx context.Context, c access.Caller, name, email string) (PasswordLink, error) {
	if err := c.Check(access.ManageUsers); err != nil {
		return PasswordLink{}, err
	}
	email, err := cleanEmail(email)
	if err != nil {
		return PasswordLink{}, err
	}
	var link PasswordLink
	err = s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		user, err := s.user(ctx, name)
		if err != nil {
			return nil, err
		}
		a := user.Value
		earlier, err := deleteWhere(ctx, s.store, invitationTable, func(i invitation) bool { return i.PasswordOf == a.Name })
		if err != nil {
			return nil, err
		}
		row, url, err := s.newInvitation(ctx, c, invitation{PasswordOf: a.Name, AccountID: a.ID, Epoch: a.Epoch})
		link = PasswordLink{OneTimeLink{URL: url}, row.Expires}
		name = string(a.Name)
		return slices.Concat(earlier, s.record(c.Name, audit.PasswordLink, name, "", ""), []store.RecordWrite{invitationTable.Put(row)}), err
	})
	if err != nil {
		return PasswordLink{}, err
	}
	s.mailLink(ctx, &link.OneTimeLink, link.ExpiresAt, email, "Set a new password for hop",
		fmt.Sprintf("Open this link to set a new password for the account %s in hop, a link shortener:", name))
	return link, nil
}
