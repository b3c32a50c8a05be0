package domains

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hop/internal/links/destination"
	"hop/store"
)

// Config is what a Service needs.
type Config struct {
	Store store.Store
	Base  Base
	// RootURL and NotFoundURL belong to the default domain, and may be empty.
	RootURL, NotFoundURL string
	Now                  func() time.Time
}

// Service maps between hosts and domains, and between links and short URLs. It
// keeps the domains in memory, so that no visit waits for them.
type Service struct {
	Base Base

	store    store.Store
	now      func() time.Time
	fallback Domain
	domains  atomic.Pointer[map[string]*Domain]
	loading  sync.Mutex
	changed  chan struct{}
	unwatch  func()
}

// New reads the domains. Call Run to follow other nodes' changes, and Close when done.
func New(ctx context.Context, c Config) (*Service, error) {
	s := &Service{
		Base: c.Base, store: c.Store, now: c.Now,
		fallback: Domain{RootURL: c.RootURL, NotFoundURL: c.NotFoundURL},
		changed:  make(chan struct{}, 1),
	}
	s.unwatch = c.Store.Watch(func(n store.Notice) {
		if n.Reset || slices.Contains(n.Kinds, Table.Kind) {
			s.markChanged()
		}
	})
	if err := s.Reload(ctx); err != nil {
		s.Close()
		return nil, err
	}
	if d := s.ForHost([]byte(c.Base.Hostname())); d.Host != "" {
		s.Close()
		return nil, fmt.Errorf("the base URL's host %s is also a domain with codes of its own; choose another --base-url", d.Host)
	}
	return s, nil
}

// Close stops watching the store.
func (s *Service) Close() { s.unwatch() }

func (s *Service) markChanged() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Run reloads the domains whenever they change, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			if s.Reload(ctx) != nil {
				time.AfterFunc(250*time.Millisecond, s.markChanged)
			}
		}
	}
}

// Reload reads the domains again.
func (s *Service) Reload(ctx context.Context) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	rows, err := Table.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return err
	}
	domains := make(map[string]*Domain, len(rows))
	for _, row := range rows {
		domains[row.Key] = &row.Value
	}
	s.domains.Store(&domains)
	return nil
}

// ForHost returns the domain that serves a Host header in lower case. A host
// that is not registered belongs to the default domain. It does not allocate,
// and the result must not be changed.
func (s *Service) ForHost(host []byte) *Domain {
	domains := *s.domains.Load()
	if len(domains) == 0 {
		return &s.fallback
	}
	if colon := slices.Index(host, ':'); colon >= 0 {
		host = host[:colon]
	}
	if n := len(host); n > 0 && host[n-1] == '.' {
		host = host[:n-1]
	}
	if d, ok := domains[string(host)]; ok {
		return d
	}
	return &s.fallback
}

// ShortURL returns the public URL of a code.
func (s *Service) ShortURL(key store.Key) string {
	base := s.Base
	if key.Domain != "" {
		base.Host = key.Domain
	}
	return base.String() + "/" + EscapeCode(key.Code)
}

// EscapeCode percent-encodes a code as a path, keeping its slashes.
func EscapeCode(code string) string {
	return strings.ReplaceAll(url.PathEscape(code), "%2F", "/")
}

// Own reports whether a URL leads back to hop. If so it returns the domain and
// the path below the base URL, still percent-encoded.
func (s *Service) Own(rawURL string) (domain *Domain, path string, ok bool) {
	name := destination.Host(rawURL)
	if domain = s.ForHost([]byte(name)); name == "" || domain.Host == "" && !s.Base.isHostname(strings.Trim(name, "[]")) {
		return nil, "", false
	}
	u, err := whatwg.Parse(rawURL)
	if err != nil || !slices.Contains(destination.Web(), u.Scheme()) || domain.Host == "" && !s.Base.isHost(u.Host()) {
		return nil, "", false
	}
	path, ok = strings.CutPrefix(u.Pathname(), s.Base.Path+"/")
	return domain, path, ok
}
