package server

import (
	"hop/internal/links/checker"
	"hop/internal/platform/outbound"
	"hop/internal/server/settings"
)

// newChecker returns the checker, and adds its job, which takes its own lease.
func (a *App) newChecker(s *settings.Checker) *checker.Service {
	c := checker.New(checker.Config{
		Store: a.metered, Links: a.Links, Domains: a.Domains, Clicks: a.Clicks, Blocklist: a.Blocklist, Events: a.Events,
		Now: a.Now, Enabled: s.Enabled, Guard: outbound.Guard{Allow: s.Allow}, Log: a.Log,
	})
	a.jobs = append(a.jobs, c.Run)
	return c
}
