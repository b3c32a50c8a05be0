package main

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

// comparison runs apidiff, and allows two changes that apidiff calls breaks:
//
//   - A type moves to another package, and its old name becomes an alias.
//   - A type under internal/, which no other module can name, is moved or renamed.
type comparison struct {
	current map[string]*types.Package
	// renamed maps each internal type that is gone to the type that took its place.
	renamed map[string]string
}

// compare returns the changes that break code written against the released packages.
func compare(released, current []*types.Package) (breaks []string) {
	c := comparison{current: map[string]*types.Package{}, renamed: map[string]string{}}
	for _, p := range current {
		c.current[p.Path()] = p
	}
	for _, old := range released {
		for _, message := range c.packageBreaks(old) {
			breaks = append(breaks, old.Path()+": "+message)
		}
	}
	return breaks
}

func (c comparison) packageBreaks(old *types.Package) []string {
	pkg := c.current[old.Path()]
	if pkg == nil {
		return []string{"removed"}
	}
	breaks := c.breaks(old, pkg)
	// apidiff does not follow an alias into another package, so compare each moved type there.
	for _, name := range old.Scope().Names() {
		if _, wasDefined := old.Scope().Lookup(name).Type().(*types.Named); !wasDefined {
			continue
		}
		moved, ok := types.Unalias(c.lookup(old.Path() + "." + name)).(*types.Named)
		if !ok || moved.Obj().Pkg() == pkg {
			continue
		}
		aboutType := regexp.MustCompile(`^(\(\*)?` + name + `\b`)
		for _, message := range c.breaks(old, moved.Obj().Pkg()) {
			if aboutType.MatchString(message) {
				breaks = append(breaks, message)
			}
		}
	}
	return breaks
}

func (c comparison) breaks(old, pkg *types.Package) (messages []string) {
	for _, change := range apidiff.Changes(old, pkg).Changes {
		if !change.Compatible && !c.onlyMoves(change.Message, old, pkg) {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

var (
	typeChange = regexp.MustCompile(`: changed from (.*) to (.*)$`)
	// word matches a keyword, a type's name, or a name with its import path.
	word = regexp.MustCompile(`\w[\w./-]*`)
)

// onlyMoves reports whether a message is about two types that differ only by moved types.
func (c comparison) onlyMoves(message string, old, pkg *types.Package) bool {
	match := typeChange.FindStringSubmatch(message)
	if match == nil || !slices.Equal(word.Split(match[1], -1), word.Split(match[2], -1)) {
		return false
	}
	before, after := word.FindAllString(match[1], -1), word.FindAllString(match[2], -1)
	moves := 0
	for i := range before {
		if c.moved(qualify(before[i], old), qualify(after[i], pkg)) {
			moves++
		} else if before[i] != after[i] {
			return false
		}
	}
	return moves > 0
}

// moved reports whether the released type named before is the current type named after.
func (c comparison) moved(before, after string) bool {
	target := types.Unalias(c.lookup(after))
	if target == nil {
		return false
	}
	if kept := c.lookup(before); kept != nil {
		_, isAlias := kept.(*types.Alias)
		return isAlias && types.Identical(kept, target)
	}
	if !isInternal(before) || !isInternal(target.String()) {
		return false
	}
	if c.renamed[before] == "" {
		c.renamed[before] = target.String()
	}
	return c.renamed[before] == target.String()
}

func qualify(name string, pkg *types.Package) string {
	if strings.Contains(name, ".") {
		return name
	}
	return pkg.Path() + "." + name
}

// lookup returns the current type with a name such as "hop/store.Link", or nil.
func (c comparison) lookup(name string) types.Type {
	dot := strings.LastIndex(name, ".")
	pkg := c.current[name[:dot]]
	if pkg == nil {
		return nil
	}
	if typeName, ok := pkg.Scope().Lookup(name[dot+1:]).(*types.TypeName); ok {
		return typeName.Type()
	}
	return nil
}
