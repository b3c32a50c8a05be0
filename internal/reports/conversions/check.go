package conversions

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"hop/store"
)

// Check reads every conversion, and returns what is wrong with its copy, its claim or its link.
func (s *Service) Check(ctx context.Context) (problems []string, err error) {
	s.finishPurges(ctx)
	for _, table := range []store.Table[record]{byTime, byLink} {
		for page, err := range table.Pages(ctx, s.store, store.RecordRange{Limit: readSize}) {
			for i := 0; err == nil && i < len(page) && len(problems) < store.MaxProblems; i++ {
				var problem string
				problem, err = s.checkRow(ctx, table, page[i])
				if problem != "" {
					problems = append(problems, fmt.Sprintf("the conversion %s %s", page[i].Value.ID, problem))
				}
			}
			if errors.Is(err, store.ErrCorrupt) {
				return append(problems, err.Error()), nil
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return problems, nil
}

// checkRow returns the end of a sentence about what is wrong, or "". A conversion that is deleted meanwhile is no problem.
func (s *Service) checkRow(ctx context.Context, table store.Table[record], row store.Row[record]) (string, error) {
	problem, err := s.findProblem(ctx, table, &row.Value)
	if problem == "" || err != nil {
		return "", err
	}
	again, err := table.Get(ctx, s.store, row.Key)
	if again.Version != row.Version {
		return "", err
	}
	return problem, err
}

func (s *Service) findProblem(ctx context.Context, table store.Table[record], r *record) (string, error) {
	if table == byLink {
		other, err := byTime.Get(ctx, s.store, r.timeKey())
		if other.Version == store.Absent {
			return "is missing from the list by time", err
		}
		return "", err
	}
	other, err := byLink.Get(ctx, s.store, r.linkKey())
	if err != nil || !reflect.DeepEqual(&other.Value, r) {
		return "is missing from its link's list, or differs there", err
	}
	held, err := claims.Get(ctx, s.store, r.linkClaim())
	if err != nil || held.Version == store.Absent {
		return "would be counted again if it were reported again", err
	}
	_, err = s.store.LinkByID(ctx, r.Link)
	if errors.Is(err, store.ErrNotFound) {
		return "has no link", nil
	}
	return "", err
}
