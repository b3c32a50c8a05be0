// Package erasure replaces a person's name wherever it is stored. Each package
// that stores names has a Step, and accounts.Service.EraseUser runs them all.
package erasure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"hop/store"
)

// Step removes the name from what one package stores. It must be safe to repeat,
// and must write nothing if it does not find the name.
type Step func(context.Context, *Pass) error

// Pass is one run through all steps.
type Pass struct {
	Store store.Store
	Name  store.Owner
	// Pseudonym takes the name's place.
	Pseudonym store.Owner
	// Others holds the names of other accounts that contain Name, as "ada.king" contains "ada". Text leaves them whole.
	Others []store.Owner
	// Check is called before each commit. It fails if the name may have been given to someone new.
	Check func(context.Context) error
	// Changed is set by Commit. A step that commits by itself sets it too.
	Changed bool
}

// BatchSize is how many records or links a step reads, and at most rewrites, at once.
const BatchSize = 250

func fold[T ~string](text T) string { return store.Fold(norm.NFC.String(string(text))) }

// Is reports whether a name is the person's, in any spelling.
func (p *Pass) Is(name store.Owner) bool {
	return fold(strings.TrimSpace(string(name))) == fold(p.Name)
}

// Owners replaces each of the names that is the person's, and reports whether one was.
func (p *Pass) Owners(names ...*store.Owner) (replaced bool) {
	for _, name := range names {
		if p.Is(*name) {
			*name, replaced = p.Pseudonym, true
		}
	}
	return replaced
}

// Text replaces the name where it stands as a word in a text, in any case, and reports whether it did.
// It leaves the phrases to keep, such as "role admin" for a person named admin.
func (p *Pass) Text(text *string, keep ...string) (replaced bool) {
	if !strings.Contains(fold(*text), fold(p.Name)) {
		return false
	}
	keep = append([]string{string(p.Pseudonym)}, keep...)
	for _, other := range p.Others {
		keep = append(keep, string(other))
	}
	// Folding maps each rune to one rune, so the two have the same positions.
	runes, folded := []rune(norm.NFC.String(*text)), []rune(fold(*text))
	kept := make([]bool, len(runes))
	for _, phrase := range keep {
		word := []rune(fold(phrase))
		for i := range folded {
			if hasWordAt(folded, i, word) {
				copy(kept[i:], slices.Repeat([]bool{true}, len(word)))
			}
		}
	}
	name := []rune(fold(p.Name))
	var out strings.Builder
	for i := 0; i < len(runes); {
		if hasWordAt(folded, i, name) && slices.Contains(kept[i:i+len(name)], false) {
			out.WriteString(string(p.Pseudonym))
			i, replaced = i+len(name), true
		} else {
			out.WriteRune(runes[i])
			i++
		}
	}
	if replaced {
		*text = out.String()
	}
	return replaced
}

func hasWordAt(text []rune, start int, word []rune) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && unicode.In(text[i], unicode.Letter, unicode.Digit, unicode.Mark)
	}
	end := start + len(word)
	return end <= len(text) && slices.Equal(text[start:end], word) && !inWord(start-1) && !inWord(end)
}

// Commit stores a change, unless it is empty.
func (p *Pass) Commit(ctx context.Context, change store.Change) error {
	if len(change.Updates)+len(change.Records) == 0 {
		return nil
	}
	if err := p.Check(ctx); err != nil {
		return err
	}
	p.Changed = true
	return p.Store.Commit(ctx, change)
}

// Rewrite stores again each row of a table for which edit returns true.
func Rewrite[T any](ctx context.Context, p *Pass, table store.Table[T], edit func(*T) bool) error {
	return visit(ctx, p, table, table.Put, func(row *store.Row[T]) bool { return edit(&row.Value) })
}

// Delete removes the rows of a table that match.
func Delete[T any](ctx context.Context, p *Pass, table store.Table[T], match func(*store.Row[T]) bool) error {
	return visit(ctx, p, table, table.Delete, match)
}

func visit[T any](
	ctx context.Context, p *Pass, table store.Table[T], write func(store.Row[T]) store.RecordWrite, pick func(*store.Row[T]) bool,
) error {
	for keys := (store.RecordRange{Limit: BatchSize}); ; {
		var rows []store.Row[T]
		err := store.Retry(ctx, func() (err error) {
			rows, err = table.List(ctx, p.Store, keys)
			if err != nil {
				return err
			}
			var change store.Change
			for i := range rows {
				if pick(&rows[i]) {
					change.Records = append(change.Records, write(rows[i]))
				}
			}
			return p.Commit(ctx, change)
		})
		if err != nil {
			return fmt.Errorf("erasing a name from the %s records: %w", table.Kind, err)
		}
		if len(rows) < keys.Limit {
			return nil
		}
		keys.After = rows[len(rows)-1].Key
	}
}
