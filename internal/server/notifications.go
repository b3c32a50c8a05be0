package server

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/pflag"

	"hop/internal/notify"
)

func mailFlags(f *pflag.FlagSet, m *notify.Mail) {
	f.StringVar(&m.Host, "smtp-host", "", "the mail server for notifications, as `HOST` or HOST:PORT")
	f.StringVar(&m.From, "smtp-from", "", "the `ADDRESS` that mail comes from")
	f.StringVar(&m.User, "smtp-user", "", "the `NAME` with which to sign in to the mail server")
	f.StringVar(&m.Password, "smtp-password", "", "the `PASSWORD` for --smtp-user")
	f.StringVar((*string)(&m.Security), "smtp-tls", "", "the `MODE` of encryption: starttls, tls or none (default tls on port 465, else starttls)")
	annotate(f, secret, "smtp-password")
}

func (a *App) newNotify(mail notify.Mail) *notify.Service {
	c := notify.Config{
		Store: a.metered, Accounts: a.Accounts, Domains: a.Domains, Reports: a.Reports, Events: a.Events,
		Now: a.Now, Mail: mail, Log: a.Log,
	}
	// A database's disk is another machine's, and shows only when it is full.
	if a.Settings.Database == "" {
		c.Disk = func() (free, total uint64, err error) {
			usage, err := vfs.Default.GetDiskUsage(a.Settings.storeDir())
			return usage.AvailBytes, usage.TotalBytes, err
		}
	}
	return notify.New(c)
}
