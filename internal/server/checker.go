package server

import (
	"github.com/spf13/pflag"

	"hop/internal/links/checker"
	"hop/internal/platform/clientaddr"
	"hop/internal/platform/outbound"
)

// CheckerSettings says whether destinations are fetched, and where from.
type CheckerSettings struct {
	enabled    bool
	allowTexts []string
	allow      clientaddr.Ranges
}

func (s *CheckerSettings) flags(f *pflag.FlagSet) {
	f.BoolVar(&s.enabled, "check-destinations", false, "fetch destinations in the background, for their titles and health")
	f.StringSliceVar(&s.allowTexts, "fetch-allow", nil, "the private `RANGES` from which destinations may be fetched; also loopback or private")
}

// parseAllow reads --fetch-allow.
func (s *CheckerSettings) parseAllow() (err error) {
	s.allow, err = clientaddr.ParseRanges(s.allowTexts)
	return err
}

// newChecker returns the checker, and adds its job, which takes its own lease.
func (a *App) newChecker(s *CheckerSettings) *checker.Service {
	c := checker.New(checker.Config{
		Store: a.metered, Links: a.Links, Domains: a.Domains, Clicks: a.Clicks, Blocklist: a.Blocklist, Events: a.Events,
		Now: a.Now, Enabled: s.enabled, Guard: outbound.Guard{Allow: s.allow}, Log: a.Log,
	})
	a.jobs = append(a.jobs, c.Run)
	return c
}
