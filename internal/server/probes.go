package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"hop/internal/fault"
	"hop/web/api"
)

// mountProbes adds the paths that machines ask for without a token.
func (a *App) mountProbes() {
	text := func(w http.ResponseWriter, media, body string) {
		w.Header().Set("Content-Type", media)
		w.Header().Set("Cache-Control", "no-store")
		_, _ = io.WriteString(w, body)
	}
	a.mux.HandleFunc("GET /-/health", func(w http.ResponseWriter, _ *http.Request) {
		text(w, "application/json", `{"status":"ok"}`+"\n")
	})
	a.mux.HandleFunc("GET /-/ready", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if err := a.Store.Ready(ctx); err != nil {
			api.WriteProblemAs(w, http.StatusServiceUnavailable, fault.From(err))
			return
		}
		text(w, "application/json", `{"status":"ready"}`+"\n")
	})
	// Links stay open to crawlers, which is how chat apps get their previews.
	a.mux.HandleFunc("GET /robots.txt", func(w http.ResponseWriter, _ *http.Request) {
		path := a.Links.Site.Base.Path
		text(w, "text/plain; charset=utf-8", "User-agent: *\nDisallow: "+path+"/-/\nDisallow: "+path+"/api/\n")
	})
}
