package ratelimit

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"hop/internal/links/destination"
	"hop/internal/platform/duration"
	"hop/store"
)

const (
	maxLimit  = 1_000_000_000
	maxWindow = 366 * 24 * time.Hour
	nameRunes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_. "
)

// limit is a rule that has been checked.
type limit struct {
	Rule
	quota  int64
	window time.Duration
	// seed is the same for the rules of one name, so counts outlast a change of rules.
	seed   uint64
	prefix netip.Prefix // the Key of a rule per address
}

// ruleGroup holds the rules of one name, in the order in which they are tried:
// those with a key, then the general one. The first that fits is the one that applies.
type ruleGroup []*limit

// ruleSet is never changed once it is built.
type ruleSet struct {
	api, create, login, signIn, miss, goal []ruleGroup
	blocks                                 bool
}

func compile(file []Rule) (*ruleSet, error) {
	merged, err := merge(file)
	if err != nil {
		return nil, err
	}
	set := new(ruleSet)
	byAction := map[Action]*[]ruleGroup{
		OnAPI: &set.api, OnCreate: &set.create, OnLogin: &set.login, OnSignIn: &set.signIn, OnMiss: &set.miss, OnGoal: &set.goal,
	}
	for _, r := range merged {
		l, err := r.compile()
		if err != nil {
			return nil, fmt.Errorf("the limit %q %w", r.Name, err)
		}
		set.blocks = set.blocks || l.Block && l.quota > 0
		groups := byAction[l.On]
		i := slices.IndexFunc(*groups, func(group ruleGroup) bool { return group[0].Name == l.Name })
		if i < 0 {
			*groups = append(*groups, ruleGroup{l})
			continue
		}
		group := (*groups)[i]
		if slices.ContainsFunc(group, func(other *limit) bool { return other.Key == l.Key }) {
			return nil, fmt.Errorf("the limit %q is given twice for the key %q; remove one", r.Name, r.Key)
		}
		group = append(group, l)
		slices.SortStableFunc(group, func(a, b *limit) int { return cmp.Compare(b.precedence(), a.precedence()) })
		(*groups)[i] = group
	}
	return set, nil
}

// precedence puts a key before the general rule, and a narrow range before a
// wide one. A token's id goes before its owner's name in pick.
func (l *limit) precedence() int {
	if l.Key == "" {
		return -1
	}
	return max(l.prefix.Bits(), 0)
}

// merge combines the file's rules with the defaults, and fills in what they leave out.
func merge(file []Rule) ([]Rule, error) {
	merged := defaults()
	named := func(name string) int {
		return slices.IndexFunc(merged, func(r Rule) bool { return r.Name == name && r.Key == "" })
	}
	seen := map[string]bool{}
	for n, r := range file {
		if r.Name == "" {
			return nil, fmt.Errorf("limit number %d needs a name", n+1)
		}
		if r.Key != "" {
			continue
		}
		if seen[r.Name] {
			return nil, fmt.Errorf("the limit %q is given twice; rename one, or give it a key", r.Name)
		}
		seen[r.Name] = true
		switch i := named(r.Name); {
		case i < 0:
			merged = append(merged, r)
		case r.On == "" || r.Limit != nil && *r.Limit == 0 && r.On == merged[i].On:
			merged[i] = r.filledFrom(merged[i])
		default:
			merged[i] = r
		}
	}
	for _, r := range file {
		if r.Key == "" {
			continue
		}
		if i := named(r.Name); i >= 0 {
			general := merged[i]
			r = r.filledFrom(general)
			if r.On != general.On || r.Per != general.Per {
				return nil, fmt.Errorf("the limit %q for the key %q must be on %s and per %s, like the rule that it overrides",
					r.Name, r.Key, general.On, general.Per)
			}
		}
		merged = append(merged, r)
	}
	return merged, nil
}

func (r Rule) filledFrom(base Rule) Rule {
	r.On, r.Per, r.Window = cmp.Or(r.On, base.On), cmp.Or(r.Per, base.Per), cmp.Or(r.Window, base.Window)
	r.Block = r.Block || base.Block
	if len(r.Roles) == 0 {
		r.Roles = base.Roles
	}
	return r
}

// compile's errors continue a sentence that starts with the rule's name.
func (r Rule) compile() (*limit, error) {
	scopes := map[Action][]Scope{
		OnAPI:    {PerToken, PerUser, PerAddress},
		OnCreate: {PerToken, PerUser, PerAddress, PerHost},
		OnLogin:  {PerAddress, PerUser},
		OnSignIn: {PerAddress},
		OnMiss:   {PerAddress},
		OnGoal:   {PerAddress},
	}[r.On]
	switch {
	case len(r.Name) > 64 || strings.Trim(r.Name, nameRunes) != "":
		return nil, errors.New("needs a name of at most 64 ASCII letters, digits, spaces, dots, hyphens and underscores")
	case r.On == "":
		return nil, errors.New("is not one of the defaults, so it needs on, per, limit and window")
	case scopes == nil:
		return nil, fmt.Errorf("has on = %q; use api, create, login, sign-in, miss or goal", r.On)
	case !slices.Contains(scopes, r.Per):
		return nil, fmt.Errorf("has per = %q; a rule on %s takes one of %q", r.Per, r.On, scopes)
	case r.Limit == nil || *r.Limit < 0 || *r.Limit > maxLimit:
		return nil, fmt.Errorf("needs a limit from 1 to %d, or 0 to turn it off", maxLimit)
	case r.Block && r.On != OnMiss:
		return nil, errors.New("has block = true, which only a rule on miss can have")
	case len(r.Roles) > 0 && r.On != OnAPI && r.On != OnCreate:
		return nil, fmt.Errorf("has roles, but a rule on %s applies before any role is known; remove them", r.On)
	}
	for _, role := range r.Roles {
		if !role.Known() {
			return nil, fmt.Errorf("has the role %q; use admin, member, viewer, guest or anonymous", role)
		}
	}
	window, err := duration.Parse(r.Window)
	l := &limit{Rule: r, quota: int64(*r.Limit), window: window, seed: hashText(0, r.Name+"/"+string(r.Per))}
	if err != nil || window < time.Second || window > maxWindow || window%time.Second != 0 {
		return nil, fmt.Errorf(`has window = %q; use whole seconds from "1s" to "366d", such as "15m"`, r.Window)
	}
	return l, l.parseKey()
}

func (l *limit) parseKey() error {
	switch {
	case l.Key == "":
	case l.Per == PerAddress:
		prefix, err := parseAddresses(l.Key)
		if err != nil {
			return fmt.Errorf("has key = %q; use an address, or a range such as 203.0.113.0/24", l.Key)
		}
		l.prefix = prefix
		l.Key = prefix.Masked().String()
	case l.Per == PerHost:
		host := destination.Host("https://" + l.Key)
		pastIPv6 := l.Key[strings.LastIndexByte(l.Key, ']')+1:]
		if host == "" || strings.ContainsAny(pastIPv6, `:/\?#@*`) {
			return fmt.Errorf("has key = %q; use a host such as example.com", l.Key)
		}
		l.Key = host
	default:
		l.Key = store.Fold(l.Key)
	}
	return nil
}

// parseAddresses reads a range of addresses, or one address.
func parseAddresses(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return network(addr), nil
	}
	return netip.ParsePrefix(text)
}
