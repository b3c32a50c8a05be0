package server

import (
	"hop/web/shlink"
	"hop/web/yourls"
)

// mountOldClients serves the APIs that other shorteners' clients speak.
func (a *App) mountOldClients() {
	a.mux.Handle(yourls.Path, yourls.New(yourls.Config{Links: a.Links, Log: a.Log}))
	a.mux.Handle(shlink.Prefix, shlink.New(shlink.Config{Links: a.Links, Log: a.Log}))
}
