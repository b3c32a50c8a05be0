package links

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/store"
)

// mentions lets a chain be followed backward. A link that leads to hop itself
// has a record for each segment of those destinations' paths, under
// mentionPrefix and its id. A deleted link has none.
//
// Whatever was forwarded, trimmed or typed in another case on the way, the last
// segment of a code that a chain reaches comes from an earlier link of that
// chain. So the mentions of that segment include the link, among some that lead
// elsewhere.
var mentions = store.Table[struct{}]{Kind: "mention"}

func mentionPrefix(word string) string { return digest(word) + "/" }

func mentionRow(word string, id store.LinkID) store.Row[struct{}] {
	return store.Row[struct{}]{Key: mentionPrefix(word) + id.String(), Version: store.AnyVersion}
}

// wordOf returns what all the segments that Lookup could take for one another have in common.
func wordOf(segment string) string {
	return store.Fold(withoutSelectors(strings.TrimRightFunc(segment, isTrailing)))
}

// mentionedWords returns the words that a link has records for, in order.
func (s *Service) mentionedWords(l *store.Link) []string {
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

// mention adds a link's mentions to the change.
func (c *chains) mention(id store.LinkID, words []string, change *store.Change) {
	for _, word := range words {
		// An import can hold an id twice, which must fail as a conflict of links.
		if slices.Contains(c.mentioned[word], id) {
			continue
		}
		if c.mentioned == nil {
			c.mentioned = map[string][]store.LinkID{}
		}
		c.mentioned[word] = append(c.mentioned[word], id)
		change.Records = append(change.Records, mentions.Put(mentionRow(word, id)))
	}
}

// dropMentions adds to a change the removal of the mentions that a link loses by it.
func (s *Service) dropMentions(before, after *store.Link, change *store.Change) {
	kept := s.mentionedWords(after)
	for _, word := range s.mentionedWords(before) {
		if _, stays := slices.BinarySearch(kept, word); !stays {
			change.Records = append(change.Records, mentions.Delete(mentionRow(word, before.ID)))
		}
	}
}

// mentioning returns the links that mention a code of l, up to limit stored
// ones for each. With byURL it adds those whose url is exactly one of its short
// URLs, which have no mentions if they were saved before that host was hop's.
func (c *chains) mentioning(ctx context.Context, s *Service, l *store.Link, byURL bool, limit int) ([]store.LinkID, error) {
	var ids []store.LinkID
	for _, code := range l.Codes {
		trimmed := strings.TrimRightFunc(code.Text, isTrailing)
		word := wordOf(trimmed[strings.LastIndexByte(trimmed, '/')+1:])
		prefix := mentionPrefix(word)
		rows, err := mentions.List(ctx, s.store, store.RecordRange{Prefix: prefix, Limit: limit})
		if err != nil {
			return nil, err
		}
		ids = append(ids, c.mentioned[word]...)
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
		page, err := s.store.Links(ctx, store.Query{URL: s.domains.ShortURL(store.Key{Domain: l.Domain, Code: code.Text}), Limit: limit})
		if err != nil {
			return nil, err
		}
		for i := range page.Links {
			ids = append(ids, page.Links[i].ID)
		}
	}
	return ids, nil
}
