package domains

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/store"
)

// Domain is a host with codes of its own.
type Domain struct {
	// Host is empty for the default domain.
	Host string `json:"host"`
	// RootURL and NotFoundURL, if set, are where "/" and unknown codes lead.
	RootURL     string `json:"rootUrl"`
	NotFoundURL string `json:"notFoundUrl"`
	// Fallback sends codes that the domain lacks to the default domain's links.
	Fallback  bool      `json:"fallback"`
	CreatedAt time.Time `json:"createdAt"`
	// Removed marks a domain that takes no new links. It is kept, or else its
	// printed codes would start to lead to the default domain's links.
	Removed bool `json:"removed,omitempty" hidden:"true"`
}

// DomainSettings is the part of a Domain that an admin chooses.
type DomainSettings struct {
	RootURL     string `json:"rootUrl,omitempty" doc:"Where the bare domain leads"`
	NotFoundURL string `json:"notFoundUrl,omitempty" doc:"Where unknown codes lead, in place of the 404 page"`
	Fallback    bool   `json:"fallback,omitempty" doc:"Try the default domain's codes too"`
}

// Table holds the domains by host.
var Table = store.Table[Domain]{Kind: "domain"}

var hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

func normalizeHost(name string) (string, error) {
	name = strings.TrimSpace(name)
	host := destination.Host("https://" + name)
	if strings.ContainsAny(name, `/\:@?#`) || len(host) > 253 || !hostName.MatchString(host) {
		return "", fault.New(fault.Invalid, "%.100q is not a host name, such as go.example.com", name).In("domain")
	}
	return host, nil
}

// Resolve turns the name that a user gave for a domain into its host, which is
// empty for the default domain.
func (s *Service) Resolve(ctx context.Context, name string) (string, error) {
	return s.resolve(ctx, name, func(d *Domain) bool { return !d.Removed })
}

// ResolveEvenRemoved is Resolve for finding existing links, which a removed domain may still have.
func (s *Service) ResolveEvenRemoved(ctx context.Context, name string) (string, error) {
	return s.resolve(ctx, name, func(*Domain) bool { return true })
}

func (s *Service) resolve(ctx context.Context, name string, usable func(*Domain) bool) (string, error) {
	if name == "" || s.Base.isHost(name) {
		return "", nil
	}
	host, err := normalizeHost(strings.TrimSuffix(name, s.Base.portSuffix()))
	if err != nil || host == s.Base.Hostname() {
		return "", err
	}
	registered := func() bool {
		d := s.ForHost([]byte(host))
		return d.Host == host && usable(d)
	}
	if !registered() && s.store.Shared() {
		// Another node may have added it a moment ago.
		if err := s.Reload(ctx); err != nil {
			return "", err
		}
	}
	if !registered() {
		return "", fault.New(fault.Invalid, `the domain %[1]s is not registered; add it with "hop domain add %[1]s"`, host).In("domain")
	}
	return host, nil
}

// List returns the domains besides the default one, by host.
func (s *Service) List(ctx context.Context) ([]Domain, error) {
	rows, err := Table.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return nil, fmt.Errorf("listing the domains: %w", err)
	}
	domains := []Domain{}
	for _, row := range rows {
		if !row.Value.Removed {
			domains = append(domains, row.Value)
		}
	}
	return domains, nil
}

// Get returns one domain.
func (s *Service) Get(ctx context.Context, name string) (Domain, error) {
	host, err := normalizeHost(name)
	if err != nil {
		return Domain{}, err
	}
	row, err := Table.Get(ctx, s.store, host)
	if err != nil {
		return Domain{}, fmt.Errorf("reading the domain %s: %w", host, err)
	}
	return row.Value, mustExist(&row)
}

// Add registers a host. On a shared store it then gives the other nodes
// a second to hear of it, so that the domain's first link works on all of them.
func (s *Service) Add(ctx context.Context, caller access.Caller, name string, settings DomainSettings) (Domain, error) {
	added, err := s.changeDomain(ctx, caller, name, func(row *store.Row[Domain]) error {
		if row.Key == s.Base.Hostname() {
			return fault.New(fault.Conflict, "%s is the default domain already", row.Key).In("host")
		}
		if mustExist(row) == nil {
			return fault.New(fault.Conflict, "the domain %s exists already", row.Key).In("host")
		}
		row.Value = Domain{Host: row.Key, CreatedAt: s.now().UTC().Truncate(time.Second)}
		return s.apply(ctx, &row.Value, settings)
	})
	if err == nil && s.store.Shared() {
		time.Sleep(time.Second)
	}
	return added, err
}

// Edit lets edit change a domain's settings.
func (s *Service) Edit(ctx context.Context, caller access.Caller, name string, edit func(*DomainSettings) error) (Domain, error) {
	return s.changeDomain(ctx, caller, name, func(row *store.Row[Domain]) error {
		if err := mustExist(row); err != nil {
			return err
		}
		settings := DomainSettings{RootURL: row.Value.RootURL, NotFoundURL: row.Value.NotFoundURL, Fallback: row.Value.Fallback}
		if err := edit(&settings); err != nil {
			return err
		}
		return s.apply(ctx, &row.Value, settings)
	})
}

// Remove removes a domain whose links have all been deleted.
func (s *Service) Remove(ctx context.Context, caller access.Caller, name string) error {
	_, err := s.changeDomain(ctx, caller, name, func(row *store.Row[Domain]) error {
		if err := mustExist(row); err != nil {
			return err
		}
		page, err := s.store.Links(ctx, store.Query{Domain: &row.Key, Limit: 1})
		if err != nil {
			return fmt.Errorf("listing the links of %s: %w", row.Key, err)
		}
		if len(page.Links) > 0 {
			return fault.New(fault.Conflict, "the domain %s still has links, such as %s; delete them first", row.Key, s.ShortURL(page.Links[0].Key()))
		}
		row.Value = Domain{Host: row.Key, CreatedAt: row.Value.CreatedAt, Removed: true}
		return nil
	})
	return err
}

func (s *Service) changeDomain(ctx context.Context, caller access.Caller, name string, change func(*store.Row[Domain]) error) (Domain, error) {
	if err := caller.Check(access.ChangeDomains); err != nil {
		return Domain{}, err
	}
	host, err := normalizeHost(name)
	if err != nil {
		return Domain{}, fault.From(err).In("host")
	}
	row, err := Table.Update(ctx, s.store, host, change)
	if err != nil {
		return Domain{}, err
	}
	return row.Value, s.Reload(ctx)
}

func mustExist(row *store.Row[Domain]) error {
	if row.Version == store.Absent || row.Value.Removed {
		return fault.New(fault.NotFound, "there is no domain %s", row.Key)
	}
	return nil
}

func (s *Service) apply(ctx context.Context, d *Domain, settings DomainSettings) (err error) {
	d.Fallback = settings.Fallback
	d.RootURL, err = optionalURL(settings.RootURL, "rootUrl")
	if err != nil {
		return err
	}
	d.NotFoundURL, err = optionalURL(settings.NotFoundURL, "notFoundUrl")
	if err != nil {
		return err
	}
	return s.checkLoops(ctx, d)
}

func optionalURL(raw, field string) (string, error) {
	if raw == "" {
		return "", nil
	}
	url, err := destination.Web().Normalize(raw)
	if err != nil {
		return "", fault.From(err).In(field)
	}
	return url, nil
}
