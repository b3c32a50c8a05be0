package access

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hop/internal/platform/fault"
	"hop/store"
)

// allowed says how far each action is open to an admin, a member and a viewer.
var allowed = map[Action][3]reach{
	ReadLinks:              {all, own, all},
	CreateLinks:            {all, own, none},
	SetLinkOptions:         {all, own, none},
	ChangeLinks:            {all, own, none},
	PurgeLinks:             {all, own, none},
	CheckDestinations:      {all, own, none},
	Quarantine:             {all, none, none},
	LiftQuarantine:         {all, none, none},
	PurgeQuarantined:       {all, none, none},
	ChangeOwners:           {all, none, none},
	ShadowLinks:            {all, none, none},
	ImportLinks:            {all, none, none},
	VerifyLinks:            {all, none, none},
	ExportLinks:            {all, none, none},
	ReadMissed:             {all, none, all},
	DismissMissed:          {all, none, none},
	ReadReports:            {all, none, all},
	ResolveReports:         {all, none, none},
	ChangeDomains:          {all, none, none},
	ManageAccount:          {all, own, own},
	ManageUsers:            {all, none, none},
	CreateServiceTokens:    {all, none, none},
	RegisterSignatures:     {all, none, none},
	ManageChannels:         {all, own, own},
	HearSystemEvents:       {all, none, none},
	ConfirmMailAddresses:   {all, none, none},
	NotifyPrivateAddresses: {all, none, none},
	ReadMetrics:            {all, none, all},
	MakeBackups:            {all, none, none},
	CheckStore:             {all, none, none},
	RunDoctor:              {all, none, none},
	SkipLimits:             {all, none, none},
}

func TestEveryRoleAgainstEveryAction(t *testing.T) {
	for action := range actionCount {
		row, listed := allowed[action]
		if !listed || policy[action].verb == "" {
			t.Fatalf("action %d needs a row in policy and one in this test", action)
		}
		for role, want := range map[Role]reach{Admin: row[0], Member: row[1], Viewer: row[2], Anonymous: none, "": none, "root": none} {
			caller, refusal := Caller{Name: "ada", Role: role}, fault.Unauthorized
			if role.OfAccount() {
				refusal = fault.Forbidden
			}
			for on, c := range map[string]struct {
				err  error
				want bool
			}{
				"anything":  {caller.Check(action), want != none},
				"their own": {caller.CheckOn(action, OwnedBy("ada")), want != none},
				"another's": {caller.CheckOn(action, OwnedBy("bo")), want == all},
			} {
				if c.want && c.err != nil || !c.want && !fault.Is(c.err, refusal) {
					t.Errorf("%q asks to %s, on %s: got %v, want allowed = %t", role, policy[action].verb, on, c.err, c.want)
				}
			}
		}
	}
}

func TestOnlyAPublicInstallationLetsStrangersCreate(t *testing.T) {
	stranger, viewer := Nobody(netip.Addr{}), Caller{Name: "vi", Role: Viewer}
	if stranger.CheckCreate(true) != nil || stranger.CheckCreate(false) == nil || viewer.CheckCreate(true) == nil {
		t.Error("want strangers admitted only in public, and viewers never")
	}
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		role        Role
		asked, want store.Owner
		refusal     fault.Code
	}{
		{role: Admin}, {role: Viewer, asked: "bo", want: "bo"},
		{role: Member, want: "ada"}, {role: Member, asked: "ada", want: "ada"},
		{role: Member, asked: "bo", refusal: fault.Forbidden}, {role: Anonymous, refusal: fault.Unauthorized},
	} {
		q := store.Query{Owner: c.asked}
		err := Caller{Name: "ada", Role: c.role}.Narrow(&q)
		if c.refusal != "" && !fault.Is(err, c.refusal) || c.refusal == "" && (err != nil || q.Owner != c.want) {
			t.Errorf("%+v: got the owner %q and %v", c, q.Owner, err)
		}
	}
}

func TestNoOtherPackageComparesRoles(t *testing.T) {
	isRole := func(e ast.Expr) bool {
		name, ok := e.(*ast.SelectorExpr)
		if !ok {
			return false
		}
		pkg, ok := name.X.(*ast.Ident)
		return ok && pkg.Name == "access" && Role(strings.ToLower(name.Sel.Name)).Known()
	}
	files, read := token.NewFileSet(), 0
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		read++
		for node := range ast.Preorder(file) {
			var compared []ast.Expr
			switch node := node.(type) {
			case *ast.BinaryExpr:
				compared = []ast.Expr{node.X, node.Y}
			case *ast.CaseClause:
				compared = node.List
			}
			if slices.ContainsFunc(compared, isRole) {
				t.Errorf("%s compares a role; ask package access about an action instead", files.Position(node.Pos()))
			}
		}
		return nil
	})
	if err != nil || read < 100 {
		t.Fatalf("read %d files: %v", read, err)
	}
}
