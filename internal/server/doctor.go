package server

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/pflag"

	"hop/internal/ops/doctor"
)

// Diagnose says what can be found out about an installation whose store cannot be opened.
func Diagnose(s *Settings, host Host, cause error) doctor.Report {
	return doctor.Unopened(s.files(host.Now), cause)
}

func (s *Settings) files(now func() time.Time) doctor.Files {
	files := doctor.Files{Config: s.Config, BackupDir: s.BackupDir, BackupInterval: time.Duration(s.BackupInterval), Now: now}
	if s.Database == "" {
		files.Data, files.Disk = s.Data, s.diskSpace
	}
	new(Settings).Flags().VisitAll(func(f *pflag.Flag) {
		if f.Annotations[secret] != nil {
			files.Secrets = append(files.Secrets, f.Name)
		}
	})
	return files
}

type peerKey struct{}

// peerContext is the root context of a request from a public connection.
func peerContext(conn *peerConn) context.Context {
	return context.WithValue(context.Background(), peerKey{}, conn)
}

// newDoctor also mounts the path at which the doctor's own request arrives.
func (a *App) newDoctor() *doctor.Doctor {
	s := a.Settings
	d := doctor.New(doctor.Config{
		Files: s.files(a.Now), Store: a.Store, Base: a.Domains.Base, ClientIPHeader: s.ClientIPHeader, Proxies: s.proxies,
		CountriesDate: a.Geo.Date(), GeoIP: s.GeoIP, CountryHeader: s.CountryHeader,
	})
	a.mux.HandleFunc("GET "+doctor.EchoPath, func(w http.ResponseWriter, r *http.Request) {
		if conn, ok := r.Context().Value(peerKey{}).(*peerConn); ok {
			d.Echo(w, r, conn.addr, conn.trusted)
		} else {
			http.NotFound(w, r)
		}
	})
	return d
}
