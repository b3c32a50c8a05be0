package links

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/store"
)

// backlinks lets a chain be followed backward. A link that leads to hop itself
// has a record for each word, or path segment, of those destinations. The key is
// backlinkPrefix and the link's id. A deleted link has no records.
//
// A visitor's path may be forwarded, trimmed or in another case, but the last
// segment of the code that it reaches always comes from an earlier link of the
// chain. So that segment's backlinks include the earlier link, and maybe others.
var backlinks = store.Table[struct{}]{Kind: "mention"}

func backlinkPrefix(word string) string { return digest(word) + "/" }

func backlinkRow(word string, id store.LinkID) store.Row[struct{}] {
	return store.Row[struct{}]{Key: backlinkPrefix(word) + id.String(), Version: store.AnyVersion}
}

// wordOf returns what all the segments that Lookup could take for one another have in common.
func wordOf(segment string) string {
	return store.Fold(withoutSelectors(withoutLayoutMarks(strings.TrimRightFunc(segment, isTrailing))))
}

// backlinkWords returns the words that a link has records for, in order.
func (s *Service) backlinkWords(l *store.Link) []string {
	if l.State >= store.Deleted {
		return nil
	}
	var words []string
	for _, url := range l.Destinations() {
		_, path, own := s.domains.Own(url)
		if !own {
			continue
		}
		for raw := range strings.SplitSeq(path, "/") {
			// A stray percent sign elsewhere in the path would leave this segment undecoded.
			for segment := range strings.SplitSeq(raw+"/"+DecodePath(raw), "/") {
				words = append(words, wordOf(segment))
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// addBacklinks adds a link's backlinks to the change.
func (b *changeBuilder) addBacklinks(id store.LinkID, words []string) {
	for _, word := range words {
		// An import can hold an id twice, which must fail as a conflict of links.
		if slices.Contains(b.newBacklinks[word], id) {
			continue
		}
		if b.newBacklinks == nil {
			b.newBacklinks = map[string][]store.LinkID{}
		}
		b.newBacklinks[word] = append(b.newBacklinks[word], id)
		b.change.Records = append(b.change.Records, backlinks.Put(backlinkRow(word, id)))
	}
}

// dropBacklinks adds to a change the removal of the backlinks that a link loses by it.
func (s *Service) dropBacklinks(before, after *store.Link, change *store.Change) {
	kept := s.backlinkWords(after)
	for _, word := range s.backlinkWords(before) {
		if _, stays := slices.BinarySearch(kept, word); !stays {
			change.Records = append(change.Records, backlinks.Delete(backlinkRow(word, before.ID)))
		}
	}
}

// backlinksTo returns the links that may lead to a code of l, up to limit stored
// ones for each. With byURL it adds those whose url is exactly one of its short
// URLs, which have no backlinks if they were saved before that host was hop's.
func (b *changeBuilder) backlinksTo(ctx context.Context, l *store.Link, byURL bool, limit int) ([]store.LinkID, error) {
	var ids []store.LinkID
	for _, code := range l.Codes {
		trimmed := strings.TrimRightFunc(code.Text, isTrailing)
		word := wordOf(trimmed[strings.LastIndexByte(trimmed, '/')+1:])
		prefix := backlinkPrefix(word)
		rows, err := backlinks.List(ctx, b.store, store.RecordRange{Prefix: prefix, Limit: limit})
		if err != nil {
			return nil, fmt.Errorf("listing the backlinks of %q: %w", code.Text, err)
		}
		ids = append(ids, b.newBacklinks[word]...)
		for _, row := range rows {
			var id store.LinkID
			if err := id.UnmarshalText([]byte(row.Key[len(prefix):])); err != nil {
				return nil, fmt.Errorf("%w: %w", store.ErrCorrupt, err)
			}
			ids = append(ids, id)
		}
		if !byURL {
			continue
		}
		page, err := b.store.Links(ctx, store.Query{URL: b.domains.ShortURL(store.Key{Domain: l.Domain, Code: code.Text}), Limit: limit})
		if err != nil {
			return nil, fmt.Errorf("listing the links to %q: %w", code.Text, err)
		}
		ids = append(ids, store.IDs(page.Links)...)
	}
	return ids, nil
}
