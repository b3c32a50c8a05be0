package bulk

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	maxExamples      = 5
	maxShownFailures = 20
	// PageSize is the number of jobs on a page.
	PageSize = 50
)

// Status says whether a job has ended, and how.
type Status string

// The statuses. A job that has refused some links is Done all the same.
const (
	Running   Status = "running"
	Done      Status = "done"
	Cancelled Status = "cancelled"
	Failed    Status = "failed"
)

// Counts says how far a job has come.
type Counts struct {
	Matched   uint64 `json:"matched" doc:"The links that the job covers"`
	Processed uint64 `json:"processed" doc:"Those that it has looked at so far. A dry run looks at up to 10,000"`
	Changed   uint64 `json:"changed"`
	Failed    uint64 `json:"failed" doc:"Those that it refused. The other processed links needed no change, or no longer matched"`
}

// Unchanged returns the number of processed links that were neither changed nor refused.
func (c Counts) Unchanged() uint64 { return c.Processed - c.Changed - c.Failed }

// Job is a job as callers see it.
type Job struct {
	ID     JobID  `json:"id,omitempty" doc:"Absent for a dry run, which is not stored"`
	Status Status `json:"status" enum:"running,done,cancelled,failed"`
	Reason string `json:"reason,omitempty" doc:"Why the job failed"`
	DryRun bool   `json:"dryRun,omitempty"`
	Counts
	Filter *Filter `json:"filter,omitempty" doc:"Absent for an undo"`
	Action
	Undoes    JobID       `json:"undoes,omitempty" doc:"The job that this one takes back"`
	UndoneBy  JobID       `json:"undoneBy,omitempty" doc:"The latest job that takes this one back"`
	CreatedBy store.Owner `json:"createdBy"`
	CreatedAt time.Time   `json:"createdAt"`

	Examples []links.Comparison `json:"examples" doc:"Up to 5 changed links, before and after. Empty in a list of jobs, and once links are purged"`
	Failures []Failure          `json:"failures" doc:"The first 20 refused links. Empty in a list of jobs"`
}

// CanBeUndone reports whether Undo would have anything to do, as far as the job itself tells.
func (j *Job) CanBeUndone() bool {
	return j.Status != Running && j.Changed > 0 && !j.Purge && !j.DryRun
}

// Failure is a link that a job refused to change, and why.
type Failure struct {
	LinkID   store.LinkID `json:"linkId"`
	ShortURL string       `json:"shortUrl,omitempty" doc:"Absent if the link is gone"`
	Code     fault.Code   `json:"code" doc:"The stable name of the kind of error"`
	Detail   string       `json:"detail"`
}

func newFailure(id store.LinkID, shortURL string, reason *fault.Error) Failure {
	return Failure{LinkID: id, ShortURL: shortURL, Code: reason.Code, Detail: reason.Detail}
}

// Get returns a job. If the job is running and nobody works on it, as after a
// crash with no server running since, this process resumes it.
func (s *Service) Get(ctx context.Context, caller access.Caller, id JobID) (Job, error) {
	row, err := s.load(ctx, caller, id)
	if err != nil {
		return Job{}, err
	}
	s.resume(&row.Value)
	return s.show(ctx, caller, &row.Value)
}

func (s *Service) load(ctx context.Context, caller access.Caller, id JobID) (store.Row[record], error) {
	missing := fault.New(fault.NotFound, "there is no bulk change with the id %s; they are kept for 30 days", fault.Quote(string(id)))
	account, err := s.accountOf(ctx, caller)
	if err != nil {
		return store.Row[record]{}, err
	}
	if !jobIDPattern.MatchString(string(id)) {
		return store.Row[record]{}, missing
	}
	row, err := jobs.Get(ctx, s.store, string(id))
	if err != nil {
		return row, fmt.Errorf("reading job %s: %w", id, err)
	}
	if !row.Live(s.now()) || !row.Value.visibleTo(caller, account) {
		return store.Row[record]{}, missing
	}
	return row, nil
}

func (s *Service) loadToChange(ctx context.Context, caller access.Caller, id JobID) (store.Row[record], error) {
	row, err := s.load(ctx, caller, id)
	if err != nil {
		return row, err
	}
	return row, caller.CheckSomewhere(access.ChangeLinks)
}

// accountOf returns the key of a caller who may look at jobs.
func (s *Service) accountOf(ctx context.Context, caller access.Caller) (accountKey, error) {
	if err := caller.CheckListing(access.ReadLinks); err != nil {
		return "", err
	}
	origin, err := s.accounts.OriginOf(ctx, caller)
	if err != nil {
		return "", fmt.Errorf("reading the caller's account: %w", err)
	}
	return accountKeyOf(origin), nil
}

// visibleTo lets admins see every job, and others their own for as long as they may read all of its links.
func (r *record) visibleTo(caller access.Caller, account accountKey) bool {
	switch {
	case caller.CanOnAll(access.ChangeLinks):
		return true
	case account != accountKeyOf(r.Origin), caller.Confined != "" && caller.Confined != r.Confined:
		return false
	case r.ManyHolders:
		return caller.CanOnAll(access.ReadLinks)
	}
	return !slices.ContainsFunc(r.Holders, func(holder access.Target) bool { return !caller.CanOn(access.ReadLinks, holder) })
}

// summary returns the job without its examples and failures.
func (r *record) summary() Job {
	job := Job{
		ID: r.ID, Status: r.Status, Reason: r.Reason, Counts: r.Counts, Action: r.Plan.Action,
		Undoes: r.Plan.Undoes, UndoneBy: r.UndoneBy, CreatedBy: r.Origin.Name, CreatedAt: r.CreatedAt.Truncate(time.Second),
		Examples: []links.Comparison{}, Failures: []Failure{},
	}
	if r.Plan.Undoes == "" {
		job.Filter = &r.Filter
	}
	return job
}

func (s *Service) show(ctx context.Context, caller access.Caller, r *record) (Job, error) {
	job := r.summary()
	for _, it := range r.Examples {
		example, err := s.links.CompareVersion(ctx, caller, it.Link, it.Version)
		if fault.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return Job{}, err
		}
		job.Examples = append(job.Examples, example)
	}
	if r.Failed == 0 {
		return job, nil
	}
	page, err := s.failuresAfter(ctx, r.ID, "", maxShownFailures)
	job.Failures = appendUpTo(job.Failures, page.Failures, maxShownFailures)
	return job, err
}

// FailurePage is one page of the links that a job refused.
type FailurePage struct {
	Failures []Failure `json:"failures"`
	Next     string    `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// NextCursor returns the cursor of the next page, or "" on the last.
func (p FailurePage) NextCursor() string { return p.Next }

// Failures returns a page of the links that a job refused. The cursor is empty for the first.
func (s *Service) Failures(ctx context.Context, caller access.Caller, id JobID, cursor string) (FailurePage, error) {
	if _, err := s.load(ctx, caller, id); err != nil {
		return FailurePage{}, err
	}
	if cursor != "" && (len(cursor) != 8 || strings.Trim(cursor, "0123456789abcdef") != "") {
		return FailurePage{}, fault.BadCursor()
	}
	return s.failuresAfter(ctx, id, cursor, links.BatchSize)
}

// failuresAfter reads the failures of whole parts, until it has at least so many.
func (s *Service) failuresAfter(ctx context.Context, id JobID, cursor string, atLeast int) (FailurePage, error) {
	const partsPerRead = 8
	prefix := string(id) + "/"
	page := FailurePage{Failures: []Failure{}}
	for {
		rows, err := failures.List(ctx, s.store, store.RecordRange{Prefix: prefix, After: prefix + cursor, Limit: partsPerRead})
		if err != nil {
			return FailurePage{}, fmt.Errorf("listing the failures of job %s: %w", id, err)
		}
		for _, row := range rows {
			if len(page.Failures) >= atLeast {
				page.Next = cursor
				return page, nil
			}
			page.Failures = append(page.Failures, row.Value...)
			cursor = strings.TrimPrefix(row.Key, prefix)
		}
		if len(rows) < partsPerRead {
			return page, nil
		}
	}
}

// Page is one page of jobs.
type Page struct {
	Jobs []Job  `json:"jobs"`
	Next string `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// NextCursor returns the cursor of the next page, or "" on the last.
func (p Page) NextCursor() string { return p.Next }

// List returns up to limit of the jobs that the caller may see, newest first. The cursor is empty for the first page.
func (s *Service) List(ctx context.Context, caller access.Caller, cursor string, limit int) (Page, error) {
	account, err := s.accountOf(ctx, caller)
	if err != nil {
		return Page{}, err
	}
	if cursor != "" && !jobIDPattern.MatchString(cursor) {
		return Page{}, fault.BadCursor()
	}
	page := Page{Jobs: []Job{}}
	for {
		rows, err := s.jobsBefore(ctx, caller, account, cursor, limit+1)
		if err != nil {
			return Page{}, fmt.Errorf("listing jobs: %w", err)
		}
		for _, row := range rows {
			cursor = row.Key
			if !row.Live(s.now()) || !row.Value.visibleTo(caller, account) {
				continue
			}
			if len(page.Jobs) == limit {
				page.Next = string(page.Jobs[limit-1].ID)
				return page, nil
			}
			page.Jobs = append(page.Jobs, row.Value.summary())
		}
		if len(rows) <= limit {
			return page, nil
		}
	}
}

// jobsBefore returns the newest jobs before an id: everyone's for an admin, and otherwise the account's.
func (s *Service) jobsBefore(ctx context.Context, caller access.Caller, account accountKey, id string, limit int) ([]store.Row[record], error) {
	page := store.RecordRange{After: id, Reverse: true, Limit: limit}
	if caller.CanOnAll(access.ChangeLinks) {
		return jobs.List(ctx, s.store, page)
	}
	page.Prefix = string(account)
	if id != "" {
		page.After = page.Prefix + id
	}
	entries, err := accountJobs.List(ctx, s.store, page)
	if err != nil {
		return nil, err
	}
	rows := make([]store.Row[record], len(entries))
	for i, entry := range entries {
		rows[i], err = jobs.Get(ctx, s.store, strings.TrimPrefix(entry.Key, page.Prefix))
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
