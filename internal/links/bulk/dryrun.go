package bulk

import (
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/links"
)

// dryRunOn counts the selected links, and tries the job on the first of them.
func (s *Service) dryRunOn(ctx context.Context, caller access.Caller, job *record, selected links.Selected) (Job, error) {
	var items []item
	for page, err := range selected.Pages(ctx) {
		if err != nil {
			return Job{}, fmt.Errorf("listing the links of a dry run: %w", err)
		}
		for i := range page {
			items = append(items, item{Link: page[i].ID})
		}
		if len(items) >= MaxTried {
			break
		}
	}
	job.Matched = uint64(len(items))
	if len(items) >= MaxTried {
		count, err := selected.Count(ctx)
		if err != nil {
			return Job{}, err
		}
		job.Matched = max(count, job.Matched)
	}
	return s.dryRun(ctx, caller, job, items)
}

// dryRun builds the batches of up to MaxTried links as the job would, and commits none.
func (s *Service) dryRun(ctx context.Context, caller access.Caller, job *record, items []item) (Job, error) {
	job.Status, job.Origin.Name = Done, caller.Name
	job.CreatedAt = s.now().UTC()
	shown := job.summary()
	shown.DryRun = true
	for part := range slices.Chunk(items[:min(len(items), MaxTried)], links.BatchSize) {
		var out outcome
		err := s.inTurn(ctx, func() (err error) {
			out, err = s.fillBatch(ctx, caller, job, s.links.NewBatch(caller, links.Trail{}), part, nil)
			return err
		})
		if err != nil {
			return Job{}, err
		}
		shown.count(part, out)
		shown.Failures = appendUpTo(shown.Failures, out.failures, maxShownFailures)
		for _, edit := range appendUpTo(nil, out.edits, maxExamples-len(shown.Examples)) {
			example, err := s.links.Compare(ctx, caller, edit.before, edit.after)
			if err != nil {
				return Job{}, err
			}
			shown.Examples = append(shown.Examples, example)
		}
	}
	return shown, nil
}

// appendUpTo appends as many of more as keep the list within the limit.
func appendUpTo[T any](list, more []T, limit int) []T {
	return append(list, more[:min(len(more), max(limit-len(list), 0))]...)
}
