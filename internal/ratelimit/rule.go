package ratelimit

import (
	"hop/internal/access"
)

// Action is what a rule counts.
type Action string

// The actions.
const (
	OnAPI    Action = "api"
	OnCreate Action = "create"
	OnLogin  Action = "login"
	// OnSignIn counts an address's failed sign-ins together, whatever names they give.
	OnSignIn Action = "sign-in"
	OnMiss   Action = "miss"
	// OnGoal counts the goals that browsers report.
	OnGoal Action = "goal"
)

// Scope is what a rule keeps a separate count for.
type Scope string

// The scopes.
const (
	PerToken   Scope = "token"
	PerUser    Scope = "user"
	PerAddress Scope = "address"
	PerHost    Scope = "host"
)

// Rule is one [[limits]] table of the configuration file. It replaces the
// default of its name. If it leaves out On, that default fills in every field
// that it leaves out.
type Rule struct {
	Name string `toml:"name"`
	On   Action `toml:"on"`
	Per  Scope  `toml:"per"`
	// Roles is everyone but admins, if empty.
	Roles []access.Role `toml:"roles"`
	// Limit is required. 0 removes the rule, or with a Key exempts that key.
	Limit *int `toml:"limit"`
	// Window is whole seconds, written like "1s", "15m" or "1d".
	Window string `toml:"window"`
	// Block makes a miss rule refuse all visits of an address that is past it.
	Block bool `toml:"block"`
	// Key confines the rule to one token (by its id or its owner's name), user,
	// address, range of addresses or host. For that key it stands in for the
	// rule of the same name, from which it takes what it leaves out.
	Key string `toml:"key"`
}

// defaults returns the rules that hold unless they are replaced.
func defaults() []Rule {
	member, viewer, anonymous := access.Member, access.Viewer, access.Anonymous
	return []Rule{
		{Name: "burst", On: OnAPI, Per: PerToken, Roles: []access.Role{member, viewer}, Limit: new(20), Window: "1s"},
		{Name: "daily", On: OnCreate, Per: PerUser, Roles: []access.Role{member}, Limit: new(10_000), Window: "1d"},
		{Name: "anonymous", On: OnCreate, Per: PerAddress, Roles: []access.Role{anonymous}, Limit: new(60), Window: "1h"},
		{Name: "anonymous-host", On: OnCreate, Per: PerHost, Roles: []access.Role{anonymous}, Limit: new(500), Window: "1h"},
		{Name: "login", On: OnLogin, Per: PerAddress, Limit: new(10), Window: "15m"},
		{Name: "sign-in", On: OnSignIn, Per: PerAddress, Limit: new(30), Window: "1m"},
		{Name: "misses", On: OnMiss, Per: PerAddress, Limit: new(600), Window: "1m"},
		{Name: "goals", On: OnGoal, Per: PerAddress, Limit: new(120), Window: "1m"},
	}
}

// Validate returns what is wrong with the rules of a file, if anything.
func Validate(rules []Rule) error {
	_, err := compile(rules)
	return err
}
