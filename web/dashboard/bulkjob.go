package dashboard

import (
	"fmt"
	"time"

	"hop/internal/links/bulk"
)

const jobsPath = "/-/bulk"

func jobPath(id bulk.JobID) string { return jobsPath + "/" + string(id) }

// jobView is a job, or a dry run, as pages show it.
type jobView struct {
	bulk.Job
	Page, Heading string
	Conditions    []string
	State         badge
	Shown         []exampleView
}

// exampleView is one changed link.
type exampleView struct {
	Link  linkView
	Lines []changeLine
}

var jobBadges = map[bulk.Status]badge{
	bulk.Running: {"Running", "warn"}, bulk.Done: {"Done", "good"}, bulk.Cancelled: {"Cancelled", "warn"}, bulk.Failed: {"Failed", "bad"},
}

func (r *request) viewJob(job bulk.Job) *jobView {
	zone := r.now.Location()
	v := &jobView{Job: job, Page: r.d.base + jobPath(job.ID), Heading: describeJob(&job, zone), State: jobBadges[job.Status]}
	if job.Filter != nil {
		v.Conditions = describeFilter(job.Filter)
	}
	for _, example := range job.Examples {
		v.Shown = append(v.Shown, exampleView{r.view(example.Before), describeChanges(example.Changes, zone)})
	}
	return v
}

// describeFilter returns a filter's conditions with their labels. Ticked links have none.
func describeFilter(filter *bulk.Filter) []string {
	if filter.IDs != nil {
		return nil
	}
	return conditionLabels(filter.Selection)
}

// goToJob leads to a job's page. It first waits a moment, so that a small job is shown as done.
func (d *Dashboard) goToJob(r *request, job bulk.Job) error {
	if _, err := d.cfg.Bulk.Wait(r.Context(), r.caller, job.ID, time.Second/2); err != nil {
		return fmt.Errorf("waiting for a new job: %w", err)
	}
	return r.redirect(jobPath(job.ID))
}

type jobPage struct {
	frame
	Job *jobView
	// Older is the URL of the next page of refused links, if there is one.
	Older string
}

func (r *request) jobID() bulk.JobID { return bulk.JobID(r.PathValue("job")) }

func (d *Dashboard) jobPage(r *request) error {
	job, err := d.cfg.Bulk.Get(r.Context(), r.caller, r.jobID())
	if err != nil {
		return fmt.Errorf("reading a job: %w", err)
	}
	r.menuPath = "/-/links"
	page := jobPage{frame: r.frame("Bulk change"), Job: r.viewJob(job)}
	if job.Status != bulk.Running && job.Failed > uint64(len(job.Failures)) {
		refused, err := d.cfg.Bulk.Failures(r.Context(), r.caller, job.ID, r.form.Get("cursor"))
		if err != nil {
			return fmt.Errorf("listing the refused links: %w", err)
		}
		page.Job.Failures = refused.Failures
		if refused.Next != "" {
			page.Older = address(page.Job.Page, "cursor", refused.Next)
		}
	}
	return render(r, "bulkjob.html", page)
}

func (d *Dashboard) cancelJob(r *request) error {
	job, err := d.cfg.Bulk.Cancel(r.Context(), r.caller, r.jobID())
	if err != nil {
		return fmt.Errorf("cancelling a job: %w", err)
	}
	return r.redirect(jobPath(job.ID))
}

// undoJob leads to the page of the undo. From a notice, it leads back to the notice's page if all goes well at once.
func (d *Dashboard) undoJob(r *request) error {
	undo, err := d.cfg.Bulk.Undo(r.Context(), r.caller, r.jobID(), false)
	if err != nil {
		return fmt.Errorf("undoing a job: %w", err)
	}
	if !r.form.Has("back") {
		return d.goToJob(r, undo)
	}
	undo, err = d.cfg.Bulk.Wait(r.Context(), r.caller, undo.ID, tickedWait)
	if err != nil {
		return fmt.Errorf("waiting for an undo: %w", err)
	}
	if undo.Status != bulk.Done || undo.Failed > 0 {
		return r.redirect(jobPath(undo.ID))
	}
	return r.done(ownPage(r.form.Get("back")), "The change is undone.")
}

type jobsPage struct {
	frame
	Jobs []*jobView
	// Older is the URL of the next page, if there is one.
	Older string
}

func (d *Dashboard) jobsPage(r *request) error {
	found, err := d.cfg.Bulk.List(r.Context(), r.caller, r.form.Get("cursor"), pageSize)
	if err != nil {
		return fmt.Errorf("listing jobs: %w", err)
	}
	r.menuPath = "/-/links"
	page := jobsPage{frame: r.frame("Bulk changes")}
	for _, job := range found.Jobs {
		page.Jobs = append(page.Jobs, r.viewJob(job))
	}
	if found.Next != "" {
		page.Older = d.base + address(jobsPath, "cursor", found.Next)
	}
	return render(r, "bulkjobs.html", page)
}
