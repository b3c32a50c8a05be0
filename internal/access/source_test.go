package access

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// eachNode visits the syntax of all of hop's Go files, apart from tests.
func eachNode(t *testing.T, visit func(ast.Node, token.Position)) {
	t.Helper()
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
			visit(node, files.Position(node.Pos()))
		}
		return nil
	})
	if err != nil || read < 100 {
		t.Fatalf("read %d files: %v", read, err)
	}
}

// accessName returns X for the expression access.X, and otherwise "".
func accessName(node ast.Node) string {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if pkg, ok := selector.X.(*ast.Ident); ok && pkg.Name == "access" {
			return selector.Sel.Name
		}
	}
	return ""
}

func TestNoOtherPackageComparesRoles(t *testing.T) {
	t.Parallel()
	isRole := func(e ast.Expr) bool {
		name := accessName(e)
		_, notInWorkspace := ParseWorkspaceRole(strings.ToLower(strings.TrimPrefix(name, "Workspace")))
		return Role(strings.ToLower(name)).Known() || notInWorkspace == nil
	}
	eachNode(t, func(node ast.Node, at token.Position) {
		var compared []ast.Expr
		switch node := node.(type) {
		case *ast.BinaryExpr:
			compared = []ast.Expr{node.X, node.Y}
		case *ast.CaseClause:
			compared = node.List
		}
		if slices.ContainsFunc(compared, isRole) {
			t.Errorf("%s compares a role; ask package access about an action instead", at)
		}
	})
}

// A row in the policy protects nothing until some code asks about its action.
func TestEveryActionIsAskedAbout(t *testing.T) {
	t.Parallel()
	var actions []string
	used := map[string]bool{}
	eachNode(t, func(node ast.Node, at token.Position) {
		dir, file := filepath.Split(filepath.ToSlash(at.Filename))
		inAccess := strings.HasSuffix(dir, "/internal/access/")
		switch node := node.(type) {
		case *ast.KeyValueExpr:
			if key, ok := node.Key.(*ast.Ident); ok && inAccess && file == "policy.go" && key.IsExported() {
				actions = append(actions, key.Name)
			}
		case *ast.Ident:
			if inAccess && file != "policy.go" {
				used[node.Name] = true
			}
		default:
			used[accessName(node)] = true
		}
	})
	if len(actions) != int(actionCount) {
		t.Fatalf("found %d rows of the policy, want %d", len(actions), actionCount)
	}
	for _, action := range actions {
		if !used[action] {
			t.Errorf("no code asks about access.%s", action)
		}
	}
}
