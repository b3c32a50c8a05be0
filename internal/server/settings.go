package server

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"hop/internal/domains"
	"hop/internal/links/destination"
	"hop/internal/notify"
	"hop/internal/platform/clientaddr"
	"hop/internal/platform/duration"
	"hop/internal/ratelimit"
)

// Settings is everything that an operator can choose. Flags declares them and
// Load completes and checks them.
type Settings struct {
	// Where the store or the server is.
	Config, Data, Database, DatabaseReplica string
	Server, Token                           string
	JSON                                    bool

	Listen, BaseURL, RootURL, NotFoundURL string
	TrustedProxies                        []string
	ClientIPHeader, CountryHeader, GeoIP  string
	FlushInterval, RedirectMaxAge         duration.Flag
	AllowSchemes, ReservedAliases         []string
	Blocklists                            []string
	Public                                bool
	CacheMB                               int
	BackupDir                             string
	BackupInterval                        duration.Flag
	BackupKeep                            int
	LogLevel, LogFormat                   string
	Checker                               CheckerSettings
	Telemetry                             TelemetrySettings
	SSO                                   SSOSettings
	Mail                                  notify.Mail

	// What Load works out.
	limits   []ratelimit.Rule
	base     domains.Base
	proxies  clientaddr.Ranges
	schemes  destination.Schemes
	logLevel slog.Level
	// serving is set by Start.
	serving bool
}

// maxCacheMB keeps the size in bytes within an int.
const maxCacheMB = min(math.MaxInt>>20, 1<<20)

// The annotations of flags.
const (
	// AnyCommand marks the flags that every command's help lists.
	AnyCommand = "any-command"
	// secret marks those that can be read from the file that a _FILE variable names.
	secret = "secret"
	// fileName marks those that a configuration file gives relative to itself.
	fileName = "file"
)

// Flags returns the flags that set s, and gives s their defaults.
func (s *Settings) Flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.StringVar(&s.Config, "config", "", "the TOML `FILE` of settings (default $XDG_CONFIG_HOME/hop/hop.toml, else /etc/hop/hop.toml)")
	f.StringVar(&s.Data, "data", "", "the data directory `DIR` (default $XDG_DATA_HOME/hop, else ~/.local/share/hop)")
	f.StringVar(&s.Database, "database", "", "the postgres:// `URL` of a database to use in place of the embedded store")
	f.StringVar(&s.Server, "server", "", "run the command against the hop at this base `URL`")
	f.StringVar(&s.Token, "token", "", "the `TOKEN` for --server")
	f.BoolVar(&s.JSON, "json", false, "print the API's JSON")
	annotate(f, AnyCommand, "config", "data", "database", "server", "token", "json")

	s.FlushInterval, s.BackupInterval = duration.Flag(time.Minute), duration.Flag(duration.Day)
	f.StringVar(&s.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on, or unix:PATH")
	f.StringVar(&s.BaseURL, "base-url", "", "the public `URL` that short links start with, perhaps with a sub-path (default from --listen)")
	f.StringVar(&s.RootURL, "root-url", "", "the `URL` to which / leads (default the dashboard)")
	f.StringVar(&s.NotFoundURL, "not-found-url", "", "the `URL` to which unknown codes lead (default a 404 page)")
	f.StringSliceVar(&s.TrustedProxies, "trusted-proxies", []string{"loopback"}, "the `RANGES` whose forwarding headers count; also loopback, private or none")
	f.StringVar(&s.ClientIPHeader, "client-ip-header", "X-Forwarded-For", "the `HEADER` in which a trusted proxy gives the visitor's address")
	f.StringVar(&s.CountryHeader, "country-header", "", "the `HEADER` in which a trusted proxy gives the visitor's country")
	f.StringVar(&s.GeoIP, "geoip", "", "a country database `FILE` in the MaxMind DB format (default the embedded data)")
	f.Var(&s.FlushInterval, "flush-interval", "how often clicks are stored")
	f.Var(&s.RedirectMaxAge, "redirect-max-age", "how long a browser may keep a redirect; its repeat visits are then not counted")
	f.StringSliceVar(&s.AllowSchemes, "allow-schemes", destination.Web(), "the `SCHEMES` that destinations may have")
	f.StringSliceVar(&s.ReservedAliases, "reserved-aliases", nil, "further `WORDS` that no new alias may be")
	f.StringSliceVar(&s.Blocklists, "blocklist", nil, "a `FILE` of hosts and URLs that no link may lead to; repeatable")
	f.BoolVar(&s.Public, "public", false, "let anyone create plain links")
	f.IntVar(&s.CacheMB, "cache-mb", 64, "the memory in `MiB` for cached links and the store's cache")
	f.StringVar(&s.DatabaseReplica, "database-replica", "", "the postgres:// `URL` of a read replica, for redirects that miss the cache")
	f.StringVar(&s.BackupDir, "backup-dir", "", "keep scheduled backups in `DIR`")
	f.Var(&s.BackupInterval, "backup-interval", "the time between scheduled backups")
	f.IntVar(&s.BackupKeep, "backup-keep", 7, "the `NUMBER` of scheduled backups to keep")
	f.StringVar(&s.LogLevel, "log-level", "info", "the lowest `LEVEL` to log: debug, info, warn or error")
	f.StringVar(&s.LogFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	annotate(f, secret, "database", "database-replica", "token")
	annotate(f, fileName, "data", "geoip", "blocklist", "backup-dir")

	mailFlags(f, &s.Mail)
	s.SSO.flags(f)
	s.Checker.flags(f)
	s.Telemetry.flags(f)
	return f
}

func annotate(f *pflag.FlagSet, annotation string, names ...string) {
	for _, name := range names {
		if err := f.SetAnnotation(name, annotation, []string{"true"}); err != nil {
			panic(err) // a mistyped name
		}
	}
}

// check refuses bad settings, each by its flag's name, and works out what follows from the rest.
func (s *Settings) check(getenv func(string) string) error {
	var problems []error
	note := func(flag string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	require := func(flag string, ok bool, otherwise string) {
		if !ok {
			note(flag, errors.New(otherwise))
		}
	}

	var err error
	if s.Data == "" && s.Server == "" {
		s.Data, err = defaultData(getenv)
		note("data", err)
	}
	s.Data, err = filepath.Abs(s.Data)
	note("data", err)
	s.base, err = baseOfListener(s.Listen)
	note("listen", err)
	if s.BaseURL != "" {
		s.base, err = domains.ParseBase(s.BaseURL)
		note("base-url", err)
	}
	for flag, url := range map[string]*string{"root-url": &s.RootURL, "not-found-url": &s.NotFoundURL} {
		if *url != "" {
			*url, err = destination.Web().Normalize(*url)
			note(flag, err)
		}
	}
	s.proxies, err = clientaddr.ParseRanges(s.TrustedProxies)
	note("trusted-proxies", err)
	s.schemes, err = destination.ParseSchemes(s.AllowSchemes)
	note("allow-schemes", err)
	s.ClientIPHeader, s.CountryHeader = http.CanonicalHeaderKey(s.ClientIPHeader), http.CanonicalHeaderKey(s.CountryHeader)
	require("flush-interval", s.FlushInterval > 0, "it must be above 0")
	require("cache-mb", s.CacheMB >= 8 && s.CacheMB <= maxCacheMB, fmt.Sprintf("it must be from 8 to %d", maxCacheMB))
	require("database-replica", s.DatabaseReplica == "" || s.Database != "", "it needs --database")
	require("log-level", s.logLevel.UnmarshalText([]byte(s.LogLevel)) == nil, "it must be debug, info, warn or error")
	require("log-format", s.LogFormat == "text" || s.LogFormat == "json", "it must be text or json")
	if s.BackupDir != "" {
		note("backup-dir", s.backupSchedule().Validate())
	}
	note("fetch-allow", s.Checker.parseAllow())
	s.Telemetry.check(note)
	return errors.Join(append(problems, s.Mail.Validate())...)
}

func defaultData(getenv func(string) string) (string, error) {
	if dir := getenv("XDG_DATA_HOME"); dir != "" {
		return filepath.Join(dir, "hop"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a directory, since there is no default: %w", err)
	}
	return filepath.Join(home, ".local", "share", "hop"), nil
}

// baseOfListener is the base URL at which this machine reaches a listen address.
func baseOfListener(address string) (domains.Base, error) {
	if _, unix := unixPath(address); unix {
		return domains.ParseBase("http://localhost")
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return domains.Base{}, fmt.Errorf("%q is not an address such as 127.0.0.1:8080, :8080 or unix:/run/hop.sock", address)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return domains.ParseBase("http://" + net.JoinHostPort(host, port))
}
