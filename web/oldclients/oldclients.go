// Package oldclients serves the APIs that the clients of YOURLS and Shlink speak.
package oldclients

import (
	"net/http"

	"hop/web/internal/compat"
	"hop/web/shlink"
	"hop/web/yourls"
)

// Config is what the two APIs need.
type Config = compat.Config

// Mount adds both APIs to mux.
func Mount(mux *http.ServeMux, c Config) {
	service := compat.New(c)
	mux.Handle(yourls.Path, yourls.New(service))
	mux.Handle(shlink.Prefix, shlink.New(service))
}
