package server

import (
	"hop/internal/compat"
	"hop/web/shlink"
	"hop/web/yourls"
)

// mountOldClients serves the APIs that other shorteners' clients speak.
func (a *App) mountOldClients() {
	service := compat.New(a.Links, a.Log)
	a.mux.Handle(yourls.Path, yourls.New(service))
	a.mux.Handle(shlink.Prefix, shlink.New(service))
}
