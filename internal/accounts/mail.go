package accounts

import (
	"context"
	"fmt"
	"sync"
	"time"

	"hop/internal/access"
	"hop/store"
)

// maxMails is how many invitations a node mails for one workspace's managers in
// a mailPeriod. They choose the addresses, and must not be able to send spam
// from the operator's mail server. Admins have no limit.
const (
	maxMails   = 100
	mailPeriod = 24 * time.Hour
)

// mailQuota counts the mails of the present period.
type mailQuota struct {
	mu    sync.Mutex
	since time.Time
	sent  map[store.Workspace]int
}

// take counts a mail, and reports whether it may be sent.
func (q *mailQuota) take(name store.Workspace, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sent == nil || now.Sub(q.since) >= mailPeriod {
		q.since, q.sent = now, map[store.Workspace]int{}
	}
	q.sent[name]++
	return q.sent[name] <= maxMails
}

// mailInvitation mails an invitation if it has an address, and notes the outcome in it.
func (s *Service) mailInvitation(ctx context.Context, c access.Caller, i *CreatedInvitation) {
	if i.Email == "" {
		return
	}
	if !c.Can(access.SkipLimits) && !s.mails.take(i.Workspace, s.now()) {
		i.MailError = fmt.Sprintf("at most %d invitations a day are mailed for a workspace", maxMails)
		return
	}
	place := "hop"
	if i.Workspace != "" {
		place = fmt.Sprintf("the workspace %s in hop", i.Workspace)
	}
	inviter := string(c.Name)
	if c.IsLocal() {
		inviter = "An admin"
	}
	s.mailLink(ctx, &i.OneTimeLink, i.ExpiresAt, i.Email, "You are invited to "+place,
		fmt.Sprintf("%s invites you to %s, a link shortener. Open this link to accept:", inviter, place))
}

// mailLink mails a link if there is an address, and notes the outcome in the link.
func (s *Service) mailLink(ctx context.Context, link *OneTimeLink, expires time.Time, to, subject, introduction string) {
	if to == "" {
		return
	}
	ending := fmt.Sprintf("The link works once, until %s. If you did not expect this mail, you can ignore it.\n",
		expires.UTC().Format("2 January 2006, 15:04 MST"))
	if err := s.mail(ctx, to, subject, introduction+"\n\n"+link.URL+"\n\n"+ending); err != nil {
		link.MailError = err.Error()
		return
	}
	link.Mailed = true
}
