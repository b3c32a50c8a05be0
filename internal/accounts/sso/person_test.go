package sso

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
)

// The claims are shaped as each provider documents them. No provider is contacted.
func TestProvidersClaims(t *testing.T) {
	const (
		ann      = `"email":"ann@example.com"`
		verified = ann + `,"email_verified":true`
		overage  = ann + `,"xms_edov":true,"_claim_names":{"groups":"src1"}`
	)
	domains := []string{"example.com", "example.net"}
	google, byDomain := Config{Issuer: googleIssuer, Domains: domains}, Config{Domains: domains}
	admins := func(claim, group string) Config {
		return Config{Domains: domains, GroupsClaim: claim, AdminGroups: []string{group}}
	}
	for _, row := range []struct {
		cfg    Config
		claims string
		// want is the role, or part of what is logged with a refusal.
		want string
	}{
		{google, verified + `,"hd":"Example.com"`, "member"},
		{google, verified + `,"hd":"example.net"`, "member"},
		{google, verified, "personal Google account"},
		{google, verified + `,"hd":"example.org"`, "another organisation"},
		{google, ann + `,"email_verified":false,"hd":"example.com"`, "as false"},
		{google, `"email":"ann@example.org","email_verified":true,"hd":"example.com"`, "none of the mail domains"},
		{Config{Issuer: googleIssuer + "/", Domains: domains}, verified, "personal Google account"},
		{Config{Issuer: googleIssuer, Domains: []string{"gmail.com"}}, `"email":"a@gmail.com","email_verified":true`, "member"},

		{byDomain, ann + `,"xms_edov":true`, "member"},
		{byDomain, ann + `,"xms_edov":"1"`, "member"},
		{byDomain, ann + `,"xms_edov":false`, "xms_edov"},
		{byDomain, ann, "xms_edov"},
		{byDomain, ann + `,"xms_edov":true,"email_verified":false`, "Authentik"},
		{byDomain, overage, "member"},
		{Config{Domains: domains, Groups: []string{"staff"}}, overage, "member"},
		{Config{Groups: []string{"staff"}}, overage, "too many groups"},
		{admins("", "ops"), overage, "too many groups"},
		{admins("", "ops"), verified + `,"hasgroups":true`, "too many groups"},
		{admins("roles", "ops"), overage + `,"roles":["ops"]`, "admin"},
		{admins("roles", "ops"), overage, "member"},

		{admins("", "ops"), ann + `,"email_verified":false,"groups":["ops"]`, "admin"},
		{admins("", "ops"), `"groups":["/ops"]`, "admin"},
		{admins("", "/ops"), `"groups":["/ops"]`, "admin"},
		{admins("", "staff/ops"), `"groups":["/staff/ops"]`, "admin"},
		{admins("", "ops"), verified + `,"groups":["/guests/ops","/ops/guests"]`, "member"},
		{admins("", "/ops"), verified + `,"groups":["ops"]`, "member"},
		{admins("realm_access.roles", "ops"), `"realm_access":{"roles":["ops"]}`, "admin"},
		{admins("resource_access.go.example.com.roles", "ops"), `"resource_access":{"go.example.com":{"roles":["ops"]}}`, "admin"},
		{admins("https://example.com/groups", "ops"), `"https://example.com/groups":["ops"]`, "admin"},
		{admins("realm_access.roles", "ops"), `"realm_access":["ops"],"roles":["ops"]`, "no claim realm_access.roles"},
	} {
		var log strings.Builder
		row.cfg.Issuer = cmp.Or(row.cfg.Issuer, "https://id.example.com")
		row.cfg.ClientID, row.cfg.Log = "hop", slog.New(slog.NewTextHandler(&log, nil))
		p, err := New(row.cfg)
		if err != nil {
			t.Fatal(err)
		}
		var c claims
		if err := json.Unmarshal([]byte("{"+row.claims+"}"), &c); err != nil {
			t.Fatal(err)
		}
		var who person
		p.addClaims(&who, c)
		id, err := p.admit(&who)
		if err == nil && string(id.Role) != row.want || err != nil && (row.want == "admin" || !strings.Contains(log.String(), row.want)) {
			t.Errorf("%s: got the role %q and the log %q, want %q", row.claims, id.Role, log.String(), row.want)
		}
	}
}
