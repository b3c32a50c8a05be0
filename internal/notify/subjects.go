package notify

import (
	"maps"
	"slices"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/store"
)

func (s *subjects) empty() bool {
	return s.Own.Count == 0 && s.Others.Count == 0 && len(s.Workspaces) == 0
}

// add counts other subjects as well. All workspaces together name no more links than one group does.
func (s *subjects) add(other subjects) {
	s.Own.Add(other.Own)
	s.Others.Add(other.Others)
	room := events.MaxNamed
	for _, g := range s.Workspaces {
		room -= len(g.Named)
	}
	for workspace, more := range other.Workspaces {
		more.Named = more.Named[:min(len(more.Named), max(room, 0))]
		room -= len(more.Named)
		s.addIn(workspace, more)
	}
}

func (s *subjects) addIn(workspace store.Workspace, more events.Group) {
	if s.Workspaces == nil {
		s.Workspaces = map[store.Workspace]events.Group{}
	}
	g := s.Workspaces[workspace]
	g.Add(more)
	s.Workspaces[workspace] = g
}

// heard returns the links of an event that the listener is told of. In a workspace,
// these are the links that its owner made, or all of them for a manager.
func (l *listener) heard(e *events.Event) (s subjects) {
	if l.readsOwnLinks() {
		s.Own = e.Owners[l.Owner]
	}
	if l.readsAllLinks() {
		for owner, g := range e.Owners {
			if owner != l.Owner {
				s.Others.Add(g)
			}
		}
	}
	for workspace, owners := range e.Workspaces {
		if !l.reads(workspace) {
			continue
		}
		all := l.Workspace != "" || l.readsAllLinks() || l.as.CanOn(access.ManageChannels, access.In(workspace))
		for owner, g := range owners {
			if all || owner == l.Owner {
				s.addIn(workspace, g)
			}
		}
	}
	return s
}

// known returns those of a delivery's subjects that the listener may know of now.
// Unlike a stored group, the result can name more than events.MaxNamed links.
func (l *listener) known(d *delivery) (known events.Group) {
	include := func(g events.Group) {
		known.Count += g.Count
		known.Named = append(known.Named, g.Named...)
	}
	if l.readsOwnLinks() {
		include(d.Own)
	}
	if l.readsAllLinks() {
		include(d.Others)
	}
	for _, workspace := range slices.Sorted(maps.Keys(d.Workspaces)) {
		if l.reads(workspace) {
			include(d.Workspaces[workspace])
		}
	}
	return known
}

// mayKnow reports whether the listener may still know anything of a delivery.
func (l *listener) mayKnow(d *delivery) bool {
	lost := func(workspace store.Workspace) bool { return !l.reads(workspace) }
	return l.active() && l.count(d) > 0 && !slices.ContainsFunc(d.Summed, lost) &&
		(!d.Type.AdminOnly() || l.as.Can(access.HearSystemEvents))
}

// count returns how many of a delivery's events the listener may know of.
func (l *listener) count(d *delivery) uint64 {
	if d.Type == testType || d.Type.AdminOnly() {
		return 1
	}
	return l.known(d).Count
}
