package server

import (
	"hop/internal/notify"
)

func (a *App) newNotify(mail notify.Mail) *notify.Service {
	c := notify.Config{
		Store: a.metered, Accounts: a.Accounts, Domains: a.Domains, Reports: a.Reports, Events: a.Events,
		Now: a.Now, Mail: mail, Disk: diskSpace(a.Settings), Log: a.Log,
	}
	return notify.New(c)
}
