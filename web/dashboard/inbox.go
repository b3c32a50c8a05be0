package dashboard

import (
	"slices"

	"hop/internal/notify"
)

type inboxPage struct {
	frame
	Messages []inboxMessage
	Next     string
	// Listening is set if the caller has a channel that fills the inbox.
	Listening bool
}

type inboxMessage struct {
	notify.InboxMessage
	// Pages lead to the links that it is about.
	Pages []choice
}

func (d *Dashboard) inboxPage(r *request) error {
	found, err := d.cfg.Notify.Inbox(r.Context(), r.caller, r.form.Get("cursor"), pageSize)
	if err != nil {
		return err
	}
	listening, err := d.cfg.Notify.HasInbox(r.Context(), r.caller)
	if err != nil {
		return err
	}
	page := inboxPage{frame: r.frame("Inbox"), Next: found.Next, Listening: listening}
	page.Unread = found.Unread // from the same reading as the messages, so that the bell agrees with them
	for _, m := range found.Messages {
		shown := inboxMessage{InboxMessage: m}
		for _, l := range m.Links {
			// A purged link has no URL, and no page.
			if to := (choice{Label: l.Domain + "/" + l.Code, URL: d.base + "/-/links/" + l.ID}); l.URL != "" && !slices.Contains(shown.Pages, to) {
				shown.Pages = append(shown.Pages, to)
			}
		}
		page.Messages = append(page.Messages, shown)
	}
	return render(r, "inbox.html", page)
}

// markRead marks the messages named, or else all.
func (d *Dashboard) markRead(r *request) error {
	if err := d.cfg.Notify.MarkRead(r.Context(), r.caller, r.form.Values["id"]); err != nil {
		return err
	}
	return r.redirect(ownPage(r.form.Get("back")))
}
