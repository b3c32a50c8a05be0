// Package oldclients serves the APIs that the clients of YOURLS and Shlink speak.
package oldclients

import (
	"log/slog"
	"net/http"

	"hop/internal/links"
	"hop/web/internal/compat"
	"hop/web/shlink"
	"hop/web/yourls"
)

// Mount adds both APIs to mux.
func Mount(mux *http.ServeMux, l *links.Service, log *slog.Logger) {
	service := compat.New(l, log)
	mux.Handle(yourls.Path, yourls.New(service))
	mux.Handle(shlink.Prefix, shlink.New(service))
}
