package pebblestore

import (
	"testing"

	"hop/store"
)

// groupOf returns a group that is about to create the links, with their locks held.
func groupOf(t *testing.T, s *Store, links ...store.Link) (g *group) {
	t.Helper()
	for _, l := range links {
		change := creates(l)
		keys, err := lockKeys(&change)
		must(t, err)
		w, err := s.begin(t.Context(), keys, func(w *write) error { return w.putChange(&change) })
		must(t, err)
		if g == nil {
			g = newGroup(w)
		} else {
			g.writes = append(g.writes, w)
		}
	}
	return g
}

func TestEachWriteOfAGroupHasItsOwnOutcome(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	old, clash := sample(1, 1), sample(2, 1)
	clash.Codes = old.Codes
	must(t, s.Commit(t.Context(), creates(old)))
	noticed := 0
	defer s.Watch(func(n store.Notice) { noticed += len(n.Links) })()

	g := groupOf(t, s, clash, sample(3, 1), sample(4, 2))
	s.commit(g)
	if !store.IsConflict(g.writes[0].err) || g.writes[1].err != nil || g.writes[2].err != nil || noticed != 2 {
		t.Fatalf("got %v, %v and %v, with %d links noticed", g.writes[0].err, g.writes[1].err, g.writes[2].err, noticed)
	}
	for _, l := range []store.Link{old, sample(3, 1), sample(4, 2)} {
		stored(t, s, l)
	}
	failsWith(t, second(s.LinkByID(t.Context(), clash.ID)), store.ErrNotFound)
	checkPasses(t, s)
}

func TestAPanicFailsAWholeGroupAndFreesItsLocks(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	links := []store.Link{sample(1, 1), sample(2, 1), sample(3, 1)}
	g := groupOf(t, s, links...)
	g.writes[1].prepare = func(*write) error { panic("a bug") }
	func() {
		defer func() { _ = recover() }()
		s.commit(g)
	}()
	<-g.done
	for _, w := range g.writes {
		failsWith(t, w.err, errAbandoned)
	}
	must(t, s.Commit(t.Context(), creates(links...)))
}
