package dashboard

import (
	"strings"

	"hop/internal/accounts"
)

// endpoint is one page or action.
type endpoint struct {
	// Pattern is a method and a path, as http.ServeMux takes them.
	Pattern string

	audience audience
	serve    func(*request) error
	// menu and label, if set, list the page in a menu, in the order of the table.
	menu  menu
	label string
}

func (d *Dashboard) routes() []endpoint {
	on := func(pattern string, to audience, serve func(*request) error) endpoint {
		return endpoint{Pattern: pattern, audience: to, serve: serve}
	}
	return []endpoint{
		on("GET /{$}", anyone, d.root),
		on("GET /-/{$}", anyone, d.home),
		on("GET /favicon.ico", anyone, d.favicon),
		on("GET /-/static/{name}", anyone, d.static),
		on("POST /-/shorten", anyone, d.shorten),

		on("GET /-/setup", anyone, d.setupPage),
		on("POST /-/setup", anyone, d.setup),
		on("GET /-/login", anyone, d.loginPage),
		on("POST /-/login", anyone, d.login),
		on("GET /-/sso", anyone, d.beginSSO),
		on("GET "+SSOCallback, anyone, d.finishSSO),
		on("POST /-/logout", users, d.logout),

		on("GET /-/links", users, d.listPage).in(mainMenu, "Links"),
		on("GET /-/tags", users, d.tagOptions),
		on("GET /-/new", writers, d.createPage),
		on("POST /-/links", writers, d.create),
		on("POST /-/links/bulk", writers, d.bulk),
		on("GET /-/links/{id}", users, d.linkStatsPage),
		on("GET /-/links/{id}/stats.csv", users, d.linkStatsCSV),
		on("GET /-/links/{id}/qr.png", users, d.qrPNG),
		on("GET /-/links/{id}/qr.svg", users, d.qrSVG),
		on("GET /-/links/{id}/edit", writers, d.editPage),
		on("POST /-/links/{id}/edit", writers, d.edit),
		on("POST /-/links/{id}/quarantine", admins, d.quarantine),
		on("POST /-/links/{id}/purge", writers, d.purge),
		on("GET /-/links/{id}/history", users, d.historyPage),
		on("POST /-/links/{id}/revert", writers, d.revert),
		on("POST /-/links/{id}/check", writers, d.checkNow),
		on("GET /-/links/{id}/routing", users, d.routingPage),

		on("GET /-/analytics", users, d.overviewPage).in(mainMenu, "Analytics"),
		on("GET /-/analytics/stats.csv", users, d.overviewCSV),

		on("GET /-/missed", overseers, d.missedPage).in(mainMenu, "Missed"),
		on("POST /-/missed/attach", admins, d.attachMissed),
		on("POST /-/missed/dismiss", admins, d.dismissMissed),

		on("GET /-/report", anyone, d.reportPage),
		on("POST /-/report", anyone, d.report),
		on("GET /-/reports", overseers, d.queuePage).in(mainMenu, "Reports"),
		on("POST /-/reports/{id}", admins, d.resolveReport),

		on("GET /-/inbox", users, d.inboxPage),
		on("POST /-/inbox/read", users, d.markRead),

		on("GET /-/account", users, d.accountPage).in(settingsMenu, "Account"),
		on("POST /-/account/password", users, d.changePassword),
		on("POST /-/account/sessions/revoke", users, d.revokeSession),
		on("GET /-/tokens", users, d.tokensPage).in(settingsMenu, "API tokens"),
		on("POST /-/tokens", users, d.createToken),
		on("POST /-/tokens/revoke", users, d.revokeToken),
		on("GET /-/channels", users, d.channelsPage).in(settingsMenu, "Notifications"),
		on("GET /-/channels/new", users, d.newChannelPage),
		on("POST /-/channels", users, d.addChannel),
		on("GET /-/channels/{channel}", users, d.channelPage),
		on("POST /-/channels/{channel}", users, d.editChannel),
		on("POST /-/channels/{channel}/test", users, d.testChannel),
		on("POST /-/channels/{channel}/replay", users, d.replayChannel),
		on("POST /-/channels/{channel}/remove", users, d.removeChannel),
		on("GET /-/deliveries", users, d.deliveriesPage).in(settingsMenu, "Deliveries"),
		on("POST /-/deliveries/replay", users, d.replayDelivery),
		on("GET /-/users", admins, d.usersPage).in(settingsMenu, "Users"),
		on("POST /-/users", admins, d.addUser),
		on("GET /-/users/edit", admins, d.userPage),
		on("POST /-/users/role", admins, d.setRole),
		on("POST /-/users/password", admins, d.setPassword),
		on("POST /-/users/remove", admins, d.removeUser),
		on("GET /-/domains", admins, d.domainsPage).in(settingsMenu, "Domains"),
		on("POST /-/domains", admins, d.addDomain),
		on("GET /-/domains/edit", admins, d.domainPage),
		on("POST /-/domains/edit", admins, d.editDomain),
		on("POST /-/domains/remove", admins, d.removeDomain),
		on("GET /-/data", admins, d.dataPage).in(settingsMenu, "Import and export"),
		on("POST /-/data/import", admins, d.importFile),
		on("GET /-/data/export", admins, d.export),
		on("POST /-/data/backup", admins, d.backup),
		on("GET /-/bookmarklet", writers, d.bookmarkletPage).in(settingsMenu, "Bookmarklet"),
		on("GET /-/docs", anyone, d.referencePage).in(settingsMenu, "API reference"),
	}
}

// audience is who a route is for.
type audience uint8

const (
	anyone audience = iota
	// users are all who have signed in.
	users
	// writers may change links, and overseers may read everyone's.
	writers
	overseers
	admins
)

func (a audience) has(role accounts.Role) bool {
	switch role {
	case accounts.Admin:
		return true
	case accounts.Member:
		return a == anyone || a == users || a == writers
	case accounts.Viewer:
		return a == anyone || a == users || a == overseers
	}
	return a == anyone
}

type menu uint8

const (
	mainMenu menu = iota + 1
	settingsMenu
)

func (r endpoint) in(m menu, label string) endpoint {
	r.menu, r.label = m, label
	return r
}

// choice is an entry of a menu, a row of tabs or a list of presets.
type choice struct {
	Label, URL string
	Current    bool
}

// menuOf lists the pages that the caller can use. An entry is current on its
// own page and on those below it.
func (r *request) menuOf(m menu) []choice {
	var entries []choice
	for _, route := range r.d.table {
		if route.menu == m && route.audience.has(r.caller.Role) {
			path := strings.TrimPrefix(route.Pattern, "GET ")
			entries = append(entries, choice{route.label, r.d.base + path, strings.HasPrefix(r.URL.Path+"/", path+"/")})
		}
	}
	return entries
}
