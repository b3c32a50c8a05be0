package bulk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// resumeInterval is how often Run looks for jobs that nobody works on.
	resumeInterval = 5 * time.Second
	// abandonedAfter is how long a job on a shared store must have stood still for another node to resume it.
	// If the first node is only slow, both try the same batch, and one of them loses and stops.
	abandonedAfter = 15 * time.Second
)

// Run resumes the jobs that a restart, a crash or an outage of the store has stopped, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := s.resumeAll(ctx); err != nil && ctx.Err() == nil {
			s.log.Debug("the running bulk changes were not read", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(resumeInterval):
		}
	}
}

func (s *Service) resumeAll(ctx context.Context) error {
	running, err := runningJobs.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return err
	}
	for _, entry := range running {
		row, err := jobs.Get(ctx, s.store, entry.Key)
		if err != nil {
			return err
		}
		s.resume(&row.Value)
	}
	return nil
}

// resume works on a running job, unless another node seems to.
func (s *Service) resume(job *record) {
	if job.Status == Running && (!s.store.Shared() || s.now().Sub(job.UpdatedAt).Abs() > abandonedAfter) {
		s.work(job.ID)
	}
}

// work starts a worker for a job, unless this process has one.
func (s *Service) work(id JobID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers[id] != nil || s.lifetime.Err() != nil {
		return
	}
	stopped := make(chan struct{})
	s.workers[id] = stopped
	s.working.Go(func() {
		if err := s.runJob(s.lifetime, id); err != nil && s.lifetime.Err() == nil {
			s.log.Warn("a bulk change has paused, and is tried again shortly", "job", id, "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.workers, id)
		close(stopped)
	})
}

// runJob does a job's batches until it has ended, or someone else has changed its record.
func (s *Service) runJob(ctx context.Context, id JobID) error {
	// known is the version of the record that this worker last saw or stored.
	known := store.AnyVersion
	conflicts := conflictCounts{}
	for {
		row, err := jobs.Get(ctx, s.store, string(id))
		if err != nil {
			return err
		}
		if row.Value.Status != Running || known != store.AnyVersion && row.Version != known {
			return nil
		}
		known = row.Version
		err = s.inTurn(ctx, func() error {
			stored, err := s.doNextPart(ctx, row, conflicts)
			if err == nil {
				known = stored
			}
			return err
		})
		// After a conflict, the batch is built again from the links as they are now.
		if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
			conflicts.add(conflict)
		} else if err != nil {
			return s.failUnlessTemporary(ctx, id, err)
		}
	}
}

// doNextPart commits one batch together with the job's progress, and returns the new version of the job's record.
func (s *Service) doNextPart(ctx context.Context, row store.Row[record], conflicts conflictCounts) (store.RecordVersion, error) {
	job := &row.Value
	caller, err := s.accounts.RightsNow(ctx, job.Origin)
	if err != nil {
		return 0, fmt.Errorf("reading the rights of the job's starter: %w", err)
	}
	if !caller.CanSomewhere(job.Plan.permission()) {
		return 0, fault.New(fault.Forbidden, "the account or token that started the job may no longer make this change")
	}
	part, err := parts.Get(ctx, s.store, partKey(job.ID, job.NextPart))
	if err != nil {
		return 0, fmt.Errorf("reading the job's next links: %w", err)
	}
	if len(part.Value) == 0 {
		return 0, fault.New(fault.NotFound, "the job's list of links has expired")
	}
	batch := s.links.NewBatch(caller, job.Trail)
	out, err := s.fillBatch(ctx, caller, job, batch, part.Value, conflicts)
	if err != nil {
		return 0, err
	}
	writes := job.advance(batch, part.Value, out)
	if job.NextPart == job.Parts {
		writes = append(writes, job.end(batch, Done, ""))
	}
	job.UpdatedAt = s.now().UTC()
	progress := jobs.Put(row)
	return progress.Version, batch.Commit(ctx, append(writes, progress)...)
}

// advance adds a part's outcome to the job, and returns the writes that store the outcome.
func (r *record) advance(batch *links.Batch, part []item, out outcome) []store.RecordWrite {
	changed := out.changed()
	writes := []store.RecordWrite{r.putPart(r.NextPart, changed)}
	if len(out.failures) > 0 {
		refused := store.Row[[]Failure]{Key: partKey(r.ID, r.NextPart), Value: out.failures, Version: store.AnyVersion, Expires: r.expires()}
		writes = append(writes, failures.Put(refused))
	}
	r.NextPart++
	r.count(part, out)
	if !r.Plan.Purge {
		r.Examples = appendUpTo(r.Examples, changed, maxExamples)
	}
	r.Trail = batch.Trail()
	if r.Events == nil {
		r.Events = events.Gathered{}
	}
	r.Events.Merge(batch.TakeEvents())
	return writes
}

// end makes a batch the job's last, which announces all that the job has changed. It returns one more write for the batch.
func (r *record) end(batch *links.Batch, status Status, reason string) store.RecordWrite {
	batch.Announce(r.Events)
	r.Status, r.Reason, r.Events, r.Trail = status, reason, nil, links.Trail{}
	return runningJobs.Delete(r.runningRow())
}

// failUnlessTemporary ends a job for an error that will not go away, and returns any other.
func (s *Service) failUnlessTemporary(ctx context.Context, id JobID, cause error) error {
	problem := fault.From(cause)
	if problem.Code.Status() > http.StatusInternalServerError {
		return cause
	}
	if problem.Code == fault.Internal {
		s.log.Error("a bulk change failed", "job", id, "error", cause)
	}
	_, err := s.stopJob(ctx, id, Failed, problem.Detail)
	if err != nil {
		return errors.Join(cause, err)
	}
	return nil
}

// stopJob ends a job early, and returns it. A job that has ended already stays as it is.
func (s *Service) stopJob(ctx context.Context, id JobID, status Status, reason string) (job record, err error) {
	err = store.Retry(ctx, func() error {
		row, err := jobs.Get(ctx, s.store, string(id))
		job = row.Value
		if err != nil || job.Status != Running {
			return err
		}
		batch := s.links.NewBatch(access.Caller{}, links.Trail{})
		last := job.end(batch, status, reason)
		job.UpdatedAt = s.now().UTC()
		row.Value = job
		return batch.Commit(ctx, last, jobs.Put(row))
	})
	return job, err
}

// Cancel stops a job. The links that it has changed stay changed, and Undo takes those changes back.
func (s *Service) Cancel(ctx context.Context, caller access.Caller, id JobID) (Job, error) {
	if _, err := s.loadToChange(ctx, caller, id); err != nil {
		return Job{}, err
	}
	job, err := s.stopJob(ctx, id, Cancelled, "")
	if err != nil {
		return Job{}, fmt.Errorf("cancelling job %s: %w", id, err)
	}
	return s.show(ctx, caller, &job)
}

// Wait is Get, but first waits until this process has stopped working on the job, or the time is up.
func (s *Service) Wait(ctx context.Context, caller access.Caller, id JobID, longest time.Duration) (Job, error) {
	job, err := s.Get(ctx, caller, id)
	if err != nil || job.Status != Running {
		return job, err
	}
	s.mu.Lock()
	stopped := s.workers[id]
	s.mu.Unlock()
	if stopped != nil {
		select {
		case <-stopped:
		case <-ctx.Done():
		case <-time.After(longest):
		}
	}
	return s.Get(ctx, caller, id)
}
