package access

// Action is something that a caller may or may not do.
type Action uint8

// The actions. Each has a row in policy.
const (
	ReadLinks Action = iota
	CreateLinks
	SetLinkOptions
	ChangeLinks
	PurgeLinks
	CheckDestinations
	Quarantine
	LiftQuarantine
	PurgeQuarantined
	ChangeOwners
	ShadowLinks
	ImportLinks
	VerifyLinks
	ExportLinks

	ReadMissed
	DismissMissed
	ReadReports
	ResolveReports
	ChangeDomains

	ManageAccount
	ManageUsers
	CreateServiceTokens
	RegisterSignatures

	ManageChannels
	HearSystemEvents
	ConfirmMailAddresses
	NotifyPrivateAddresses

	ReadMetrics
	MakeBackups
	CheckStore
	RunDoctor
	SkipLimits

	actionCount
)

// reach is how far a role's permission goes.
type reach uint8

const (
	none reach = iota
	// own covers what belongs to the caller.
	own
	all
)

// rule says who besides admins may take an action. An admin may take every
// action on everything, and a caller without credentials none.
type rule struct {
	// verb completes the sentence "only an admin may ...".
	verb           string
	member, viewer reach
}

var policy = [actionCount]rule{
	ReadLinks:   {verb: "read links", member: own, viewer: all},
	CreateLinks: {verb: "create links", member: own},
	// Without it, a new link can have only a destination, a code, a title and an expiry.
	SetLinkOptions:    {verb: "set a link's options", member: own},
	ChangeLinks:       {verb: "change links", member: own},
	PurgeLinks:        {verb: "purge links", member: own},
	CheckDestinations: {verb: "start a check", member: own},
	Quarantine:        {verb: "quarantine a link"},
	LiftQuarantine:    {verb: "lift a quarantine"},
	PurgeQuarantined:  {verb: "purge a quarantined link"},
	ChangeOwners:      {verb: "change a link's owner"},
	ShadowLinks:       {verb: "give a link a code that takes another owner's visitors"},
	ImportLinks:       {verb: "import links"},
	VerifyLinks:       {verb: "verify links"},
	ExportLinks:       {verb: "export links"},

	ReadMissed:    {verb: "see missed codes", viewer: all},
	DismissMissed: {verb: "dismiss missed codes"},
	// Members may not read even the reports of their own links: the owner is who a report accuses.
	ReadReports:    {verb: "read reports", viewer: all},
	ResolveReports: {verb: "resolve reports"},
	ChangeDomains:  {verb: "change domains"},

	// An account's password, sessions and tokens.
	ManageAccount:       {verb: "manage accounts", member: own, viewer: own},
	ManageUsers:         {verb: "manage users"},
	CreateServiceTokens: {verb: "create a token without a user; name yourself as its user"},
	RegisterSignatures:  {verb: "register a YOURLS signature"},

	ManageChannels:         {verb: "manage channels", member: own, viewer: own},
	HearSystemEvents:       {verb: "hear of reports, backups and the disk"},
	ConfirmMailAddresses:   {verb: "confirm a mail address"},
	NotifyPrivateAddresses: {verb: "send notifications to a private address"},

	ReadMetrics: {verb: "read metrics", viewer: all},
	MakeBackups: {verb: "download a backup"},
	CheckStore:  {verb: "check the store"},
	RunDoctor:   {verb: "examine the installation"},
	// The limits on abuse reports and test messages, and the rate limits that name no role.
	SkipLimits: {verb: "go past the usual limits"},
}

func (r Role) reach(a Action) reach {
	switch r {
	case Admin:
		return all
	case Member:
		return policy[a].member
	case Viewer:
		return policy[a].viewer
	}
	return none
}
