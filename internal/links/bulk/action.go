package bulk

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// Action is what a job does to each link. Exactly one field is set.
type Action struct {
	Replace    *Replacement    `json:"replace,omitempty"`
	Patch      json.RawMessage `json:"patch,omitempty" doc:"A merge patch, as for one link, but without alias. A job shows a new password as true"`
	AddTags    []string        `json:"addTags,omitempty"`
	RemoveTags []string        `json:"removeTags,omitempty"`
	Enable     bool            `json:"enable,omitempty" doc:"Switches disabled links on"`
	Disable    bool            `json:"disable,omitempty" doc:"Switches active links off"`
	Delete     bool            `json:"delete,omitempty"`
	Restore    bool            `json:"restore,omitempty" doc:"Brings back deleted links"`
	Purge      bool            `json:"purge,omitempty" doc:"Erases the links for good, and cannot be undone"`
}

// plan is a checked Action in the form that is stored. It holds no plain password.
type plan struct {
	Action
	// PasswordHash goes with Patch, as in links.Patch.
	PasswordHash *string `json:"passwordHash,omitempty"`
	// Undoes is the job that this one takes back. Action is then empty.
	Undoes JobID `json:"undoes,omitempty"`
}

// names returns the JSON names of the fields that are set.
func (a *Action) names() []string {
	var names []string
	add := func(name string, set bool) {
		if set {
			names = append(names, name)
		}
	}
	add("replace", a.Replace != nil)
	add("patch", len(a.Patch) > 0)
	add("addTags", len(a.AddTags) > 0)
	add("removeTags", len(a.RemoveTags) > 0)
	add("enable", a.Enable)
	add("disable", a.Disable)
	add("delete", a.Delete)
	add("restore", a.Restore)
	add("purge", a.Purge)
	return names
}

// Name returns the JSON name of the action, such as "addTags". It is empty for an undo.
func (a *Action) Name() string { return strings.Join(a.names(), "") }

// newPlan refuses an action that would fail for every link.
func (s *Service) newPlan(ctx context.Context, caller access.Caller, a Action) (p plan, err error) {
	if string(a.Patch) == "null" {
		a.Patch = nil
	}
	switch names := a.names(); len(names) {
	case 0:
		return p, fault.New(fault.Invalid,
			"say what to do, with one of replace, patch, addTags, removeTags, enable, disable, delete, restore and purge")
	case 1:
	default:
		return p, fault.New(fault.Invalid, "a job has one action, but this has %s", strings.Join(names, " and ")).In(names[1])
	}
	p = plan{Action: a}
	if err := caller.CheckSomewhere(p.permission()); err != nil {
		return p, err
	}
	switch {
	case a.Replace != nil:
		p.Replace, err = a.Replace.checked()
	case a.Patch != nil:
		err = s.setPatch(ctx, caller, &p, a.Patch)
	case len(a.AddTags) > 0:
		p.AddTags, err = s.checkTags(ctx, caller, a.AddTags)
	case len(a.RemoveTags) > 0:
		p.RemoveTags, err = s.checkTags(ctx, caller, a.RemoveTags)
	}
	return p, err
}

func (p *plan) permission() access.Action {
	if p.Purge {
		return access.PurgeLinks
	}
	return access.ChangeLinks
}

func (s *Service) setPatch(ctx context.Context, caller access.Caller, p *plan, text json.RawMessage) error {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return fault.New(fault.Invalid, `patch must be an object such as {"title":"Spring"}`).In("patch")
	}
	patch, err := links.ParsePatch(text)
	switch {
	case err != nil:
		return err
	case patch.Fields["alias"] != nil:
		return fault.New(fault.Invalid, "an alias belongs to one link, so it cannot be set for many").In("alias")
	case len(patch.Fields) == 0 && patch.PasswordHash == nil:
		return fault.New(fault.Invalid, "the patch is empty").In("patch")
	}
	if err := s.links.CheckCommonEdit(ctx, caller, patch.Apply); err != nil {
		return err
	}
	if patch.PasswordHash != nil {
		patch.Fields["password"] = json.RawMessage("null")
		if *patch.PasswordHash != "" {
			patch.Fields["password"] = json.RawMessage("true")
		}
	}
	p.PasswordHash = patch.PasswordHash
	p.Patch, err = json.Marshal(patch.Fields)
	return err
}

// patch returns what setPatch stored.
func (p *plan) patch() links.Patch {
	patch := links.Patch{PasswordHash: p.PasswordHash}
	_ = json.Unmarshal(p.Patch, &patch.Fields) // setPatch encoded it, or there is none
	delete(patch.Fields, "password")
	return patch
}

// checkTags returns the tags as links store them.
func (s *Service) checkTags(ctx context.Context, caller access.Caller, given []string) ([]string, error) {
	tags := make([]string, len(given))
	for i := range given {
		tags[i] = strings.TrimSpace(given[i])
	}
	return tags, s.links.CheckCommonEdit(ctx, caller, func(e *links.Edit) error {
		e.Tags = tags
		return nil
	})
}

// change adds a job's action on one link to a batch, and returns the link as it will be.
type change func(ctx context.Context, b *links.Batch, l *store.Link, it item) (store.Link, error)

func (p *plan) change() change {
	switch {
	case p.Undoes != "":
		return func(ctx context.Context, b *links.Batch, l *store.Link, it item) (store.Link, error) {
			return b.Undo(ctx, l, it.Version)
		}
	case p.Replace != nil:
		return editing(p.Replace.apply)
	case p.Patch != nil:
		return editing(p.patch().Apply)
	case len(p.AddTags) > 0:
		return editing(p.addTags)
	case len(p.RemoveTags) > 0:
		return editing(p.removeTags)
	case p.Enable:
		return settingStatus(store.StatusActive, store.StatusDisabled)
	case p.Disable:
		return settingStatus(store.StatusDisabled, store.StatusActive)
	case p.Delete:
		return settingStatus(store.StatusDeleted, store.AllStatuses()...)
	case p.Restore:
		return func(ctx context.Context, b *links.Batch, l *store.Link, _ item) (store.Link, error) {
			return b.Restore(ctx, l)
		}
	case p.Purge:
		return purge
	}
	// A later release may have stored an action that this one does not know.
	return func(context.Context, *links.Batch, *store.Link, item) (store.Link, error) {
		return store.Link{}, fault.New(fault.Invalid, "this version of hop does not know the job's action")
	}
}

func editing(edit func(*links.Edit) error) change {
	return func(ctx context.Context, b *links.Batch, l *store.Link, _ item) (store.Link, error) {
		return b.Edit(ctx, l, edit)
	}
}

// settingStatus gives a new status to the links that have one of the old ones.
func settingStatus(status store.Status, old ...store.Status) change {
	return func(ctx context.Context, b *links.Batch, l *store.Link, _ item) (store.Link, error) {
		if !slices.Contains(old, l.Status()) {
			return *l, nil
		}
		return b.SetStatus(ctx, l, status)
	}
}

func purge(ctx context.Context, b *links.Batch, l *store.Link, _ item) (store.Link, error) {
	return store.Link{ID: l.ID, Version: l.Version + 1, State: store.Purged}, b.Purge(ctx, l)
}

func (p *plan) addTags(e *links.Edit) error {
	for _, tag := range p.AddTags {
		if !slices.Contains(e.Tags, tag) {
			e.Tags = append(e.Tags, tag)
		}
	}
	return nil
}

func (p *plan) removeTags(e *links.Edit) error {
	e.Tags = slices.DeleteFunc(e.Tags, func(tag string) bool { return slices.Contains(p.RemoveTags, tag) })
	return nil
}
