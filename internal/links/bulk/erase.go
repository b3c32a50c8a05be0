package bulk

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"hop/internal/accounts/erasure"
	"hop/store"
)

// Erase is the erasure.Step of jobs. A running job goes on with the pseudonym in its filter, which its links then have too.
func Erase(ctx context.Context, p *erasure.Pass) error {
	return errors.Join(
		erasure.Rewrite(ctx, p, jobs, func(job *record) bool { return job.erase(p) }),
		erasure.Rewrite(ctx, p, failures, func(refused *[]Failure) (replaced bool) {
			for i := range *refused {
				replaced = p.Text(&(*refused)[i].Detail) || replaced
			}
			return replaced
		}),
	)
}

func (r *record) erase(p *erasure.Pass) bool {
	names := []*store.Owner{&r.Origin.Name, &r.Filter.Selection.Owner}
	for i := range r.Holders {
		names = append(names, &r.Holders[i].Owner)
	}
	for i := range r.Trail.Entries {
		names = append(names, &r.Trail.Entries[i].Entry.Actor)
	}
	replaced := []bool{p.Owners(names...), r.Plan.eraseOwner(p)}
	for kind, event := range r.Events {
		replaced = append(replaced, event.Erase(p))
		r.Events[kind] = event
	}
	return slices.Contains(replaced, true)
}

// eraseOwner replaces the name if the patch gives links to the person.
func (p *plan) eraseOwner(pass *erasure.Pass) bool {
	var fields map[string]json.RawMessage
	var owner store.Owner
	if json.Unmarshal(p.Patch, &fields) != nil || json.Unmarshal(fields["owner"], &owner) != nil || !pass.Owners(&owner) {
		return false
	}
	// Text and a decoded object can always be encoded.
	fields["owner"], _ = json.Marshal(owner)
	p.Patch, _ = json.Marshal(fields)
	return true
}
