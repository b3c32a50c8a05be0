package bulk

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// MaxRunning is how many jobs one account can have running.
	MaxRunning = 10
	// MaxTried is how many links a dry run tries the action on.
	MaxTried = 10_000
	// maxHolders bounds record.Holders. It is above the number of workspaces that one member is likely to work in.
	maxHolders = 2000
	// partsPerCommit bounds the commits that store a job's list of links.
	partsPerCommit = 200
)

// Request asks for a job.
type Request struct {
	Filter Filter `json:"filter"`
	Action
	Expect *uint64 `json:"expect,omitempty" doc:"Start only if exactly this many links match"`
	DryRun bool    `json:"dryRun,omitempty" doc:"Change nothing, and say what would happen"`
}

// Start checks a request, lists its links and starts to change them. It returns the job as it starts.
func (s *Service) Start(ctx context.Context, caller access.Caller, r Request) (Job, error) {
	p, err := s.newPlan(ctx, caller, r.Action)
	if err != nil {
		return Job{}, err
	}
	if err := r.Filter.check(); err != nil {
		return Job{}, err
	}
	if r.Restore && r.Filter.Selection.Status == "" {
		r.Filter.Selection.Status = string(store.StatusDeleted)
	}
	selected, err := s.selectLinks(ctx, caller, r.Filter)
	if err != nil {
		return Job{}, err
	}
	job := record{Filter: r.Filter, Plan: p}
	if r.DryRun {
		return s.dryRunOn(ctx, caller, &job, selected)
	}
	if err := s.begin(ctx, caller, &job); err != nil {
		return Job{}, err
	}
	items, err := job.list(ctx, selected)
	if err != nil {
		return Job{}, err
	}
	if r.Expect != nil && *r.Expect != uint64(len(items)) {
		return Job{}, fault.New(fault.PreconditionFailed, "the number of links that match is now %d, not %d, so nothing was changed",
			len(items), *r.Expect).In("expect")
	}
	return s.launch(ctx, caller, &job, items)
}

// begin gives a new job its id and its origin, unless the account has too many running.
func (s *Service) begin(ctx context.Context, caller access.Caller, job *record) (err error) {
	job.Origin, err = s.accounts.OriginOf(ctx, caller)
	if err != nil {
		return fmt.Errorf("reading the account that starts a job: %w", err)
	}
	running, err := runningJobs.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return fmt.Errorf("listing the running jobs: %w", err)
	}
	own := slices.DeleteFunc(running, func(row store.Row[accountKey]) bool { return row.Value != accountKeyOf(job.Origin) })
	if len(own) >= MaxRunning {
		return fault.New(fault.Conflict, "you have %d bulk changes running, which is the limit; wait for one, or cancel it", MaxRunning)
	}
	now := s.now().UTC()
	job.ID, job.Confined, job.Status = newJobID(now), caller.Confined, Running
	job.CreatedAt, job.UpdatedAt = now, now
	job.Trail.Cause = "in bulk change " + string(job.ID)
	return nil
}

// list returns the selected links, and notes in the job whose they are.
func (r *record) list(ctx context.Context, selected links.Selected) ([]item, error) {
	holders := map[access.Target]bool{}
	// A job also shows the workspaces that it names.
	var movesTo store.Workspace
	_ = json.Unmarshal(r.Plan.patch().Fields["workspace"], &movesTo) // without one, it stays empty
	for _, name := range []store.Workspace{r.Filter.Selection.Workspace, movesTo} {
		if name != "" {
			holders[access.In(name)] = true
		}
	}
	var items []item
	for page, err := range selected.Pages(ctx) {
		if err != nil {
			return nil, fmt.Errorf("listing the links of a job: %w", err)
		}
		for i := range page {
			items = append(items, item{Link: page[i].ID})
			holders[access.Link(&page[i]).Holder()] = true
		}
	}
	r.ManyHolders = len(holders) > maxHolders
	if !r.ManyHolders {
		for holder := range holders {
			r.Holders = append(r.Holders, holder)
		}
	}
	return items, nil
}

// launch stores a new job with its links and any further writes, and starts to work on it.
// If it fails halfway, the parts that it has stored belong to no job, and expire.
func (s *Service) launch(ctx context.Context, caller access.Caller, job *record, items []item, with ...store.RecordWrite) (Job, error) {
	job.Matched = uint64(len(items))
	var writes []store.RecordWrite
	for part := range slices.Chunk(items, links.BatchSize) {
		if len(writes) == partsPerCommit {
			if err := s.store.Commit(ctx, store.Change{Records: writes}); err != nil {
				return Job{}, fmt.Errorf("storing the links of a job: %w", err)
			}
			writes = nil
		}
		writes = append(writes, job.putPart(job.Parts, part))
		job.Parts++
	}
	if job.Parts == 0 {
		job.Status = Done
	} else {
		writes = append(writes, runningJobs.Put(job.runningRow()))
	}
	row := store.Row[record]{Key: string(job.ID), Value: *job, Expires: job.expires()}
	writes = append(writes, jobs.Put(row), accountJobs.Put(job.accountRow()))
	if err := s.store.Commit(ctx, store.Change{Records: append(writes, with...)}); err != nil {
		return Job{}, fmt.Errorf("storing a job: %w", err)
	}
	if job.Status == Running {
		s.work(job.ID)
	}
	return s.show(ctx, caller, job)
}

// Undo starts a job that takes back the changes of an ended one. It refuses each link that has been edited since.
func (s *Service) Undo(ctx context.Context, caller access.Caller, id JobID, dryRun bool) (Job, error) {
	row, err := s.loadToChange(ctx, caller, id)
	if err != nil {
		return Job{}, err
	}
	done := &row.Value
	switch {
	case done.Plan.Purge:
		return Job{}, fault.New(fault.Conflict, "a purge cannot be undone")
	case done.Status == Running:
		return Job{}, fault.New(fault.Conflict, "the job is still running; wait for it or cancel it, and then undo it")
	}
	items, err := s.changedBy(ctx, done)
	if err != nil {
		return Job{}, err
	}
	job := record{
		Filter: Filter{Selection: links.Selection{Status: "all"}}, Plan: plan{Undoes: id},
		Holders: done.Holders, ManyHolders: done.ManyHolders,
	}
	if dryRun {
		job.Matched = uint64(len(items))
		return s.dryRun(ctx, caller, &job, items)
	}
	if err := s.begin(ctx, caller, &job); err != nil {
		return Job{}, err
	}
	done.UndoneBy = job.ID
	started, err := s.launch(ctx, caller, &job, items, jobs.Put(row))
	if store.IsConflict(err) {
		return Job{}, fault.New(fault.Conflict, "the job is being undone already")
	}
	return started, err
}

// changedBy returns the links that a job has changed, the last one first.
func (s *Service) changedBy(ctx context.Context, job *record) ([]item, error) {
	var items []item
	page := store.RecordRange{Prefix: string(job.ID) + "/", After: partKey(job.ID, job.NextPart), Reverse: true, Limit: partsPerCommit}
	for rows, err := range parts.Pages(ctx, s.store, page) {
		if err != nil {
			return nil, fmt.Errorf("listing the links of job %s: %w", job.ID, err)
		}
		for _, row := range rows {
			slices.Reverse(row.Value)
			items = append(items, row.Value...)
		}
	}
	return items, nil
}
