package pgstore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The defaults of the URL's connect_timeout and pool_max_conns.
const (
	connectTimeout = 2 * time.Second
	poolSize       = 16
)

// parseAddress returns one configuration for each host of a URL. Its errors
// quote nothing: in a malformed URL, any part may be the password.
func parseAddress(what, url string) ([]*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, fmt.Errorf("the %s URL must start with postgres://", what)
	}
	// Otherwise the end of a password would be taken for a host or a database,
	// whose names do appear in errors.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, fmt.Errorf("the %s URL is ambiguous; in a password or a parameter, write @ as %%40, / as %%2F and ? as %%3F", what)
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("the %s URL is not valid; check its parameters and the files that they name, "+
			"and write it as postgres://user:password@host:5432/name, with the password percent-encoded", what)
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = poolSize
	}
	if config.MaxConns < 3 {
		return nil, fmt.Errorf("pool_max_conns in the %s URL must be at least 3", what)
	}
	config.PingTimeout = time.Second
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 4
	conn := config.ConnConfig
	// A named statement belongs to a session, which a pooler does not keep.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "hop"
	}
	return splitHosts(config), nil
}

// splitHosts keeps with each host its own fallbacks, such as trying without TLS.
func splitHosts(config *pgxpool.Config) []*pgxpool.Config {
	all := config.ConnConfig
	first := &pgconn.FallbackConfig{Host: all.Host, Port: all.Port, TLSConfig: all.TLSConfig}
	var hosts []*pgxpool.Config
	for _, fallback := range append([]*pgconn.FallbackConfig{first}, all.Fallbacks...) {
		known := slices.IndexFunc(hosts, func(h *pgxpool.Config) bool {
			return h.ConnConfig.Host == fallback.Host && h.ConnConfig.Port == fallback.Port
		})
		if known >= 0 {
			conn := hosts[known].ConnConfig
			conn.Fallbacks = append(conn.Fallbacks, fallback)
			continue
		}
		host := config.Copy()
		conn := host.ConnConfig
		conn.Host, conn.Port, conn.TLSConfig, conn.Fallbacks = fallback.Host, fallback.Port, fallback.TLSConfig, nil
		hosts = append(hosts, host)
	}
	return hosts
}
