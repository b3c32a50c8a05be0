package api

import (
	"cmp"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"hop/internal/links/bulk"
)

// undoOptions is the body of an undo.
type undoOptions struct {
	DryRun bool `json:"dryRun,omitempty" doc:"Change nothing, and say what would happen"`
}

func (a *API) bulkRoutes(jobs *bulk.Service) []route {
	const group = "Bulk changes"
	job := jsonOf[bulk.Job]()
	cursor := query("cursor", "The next of the page before")
	return []route{{
		method: http.MethodPost, path: "/bulk", id: "startBulkChange", group: group, summary: "Change every link that a filter picks",
		notes: "Give one action. The job goes on after the reply. A dry run is answered in the same way, but has ended already.",
		body:  jsonOf[bulk.Request](), reply: job, status: http.StatusAccepted, serve: func(c *call) error {
			asked, err := read[bulk.Request](c)
			if err != nil {
				return err
			}
			started, err := jobs.Start(c.ctx, c.caller, asked)
			return a.replyStarted(c, started, err)
		},
	}, {
		method: http.MethodGet, path: "/bulk", id: "listBulkChanges", group: group, summary: "List the jobs of the last 30 days",
		notes:  "An admin sees everyone's jobs, and others see their own.",
		params: []param{query("limit", "From 1 to 1,000; 50 by default"), cursor}, reply: jsonOf[bulk.Page](), serve: func(c *call) error {
			limit, err := c.pageLimit()
			if err != nil {
				return err
			}
			page, err := jobs.List(c.ctx, c.caller, c.query("cursor"), cmp.Or(limit, bulk.PageSize))
			return reply(c, page, err)
		},
	}, {
		method: http.MethodGet, path: "/bulk/{id}", id: "getBulkChange", group: group, summary: "Follow a job",
		reply: job, serve: func(c *call) error {
			found, err := jobs.Get(c.ctx, c.caller, c.jobID())
			return reply(c, found, err)
		},
	}, {
		method: http.MethodDelete, path: "/bulk/{id}", id: "cancelBulkChange", group: group, summary: "Cancel a job",
		notes: "The links that it has changed stay changed, until it is undone.",
		reply: job, serve: func(c *call) error {
			cancelled, err := jobs.Cancel(c.ctx, c.caller, c.jobID())
			return reply(c, cancelled, err)
		},
	}, {
		method: http.MethodGet, path: "/bulk/{id}/failures", id: "listBulkFailures", group: group,
		summary: "List the links that a job refused, with the reasons",
		params:  []param{cursor}, reply: jsonOf[bulk.FailurePage](), serve: func(c *call) error {
			page, err := jobs.Failures(c.ctx, c.caller, c.jobID(), c.query("cursor"))
			return reply(c, page, err)
		},
	}, {
		method: http.MethodPost, path: "/bulk/{id}/undo", id: "undoBulkChange", group: group, summary: "Start a job that takes a job back",
		notes: "It refuses each link that has been edited since. A purge cannot be undone.",
		body:  optionalJSONOf[undoOptions](), reply: job, status: http.StatusAccepted, serve: func(c *call) error {
			options, err := readOptional[undoOptions](c)
			if err != nil {
				return err
			}
			started, err := jobs.Undo(c.ctx, c.caller, c.jobID(), options.DryRun)
			return a.replyStarted(c, started, err)
		},
	}}
}

func (c *call) jobID() bulk.JobID { return bulk.JobID(c.r.PathValue("id")) }

func (a *API) replyStarted(c *call, job bulk.Job, err error) error {
	if job.ID != "" {
		c.w.Header().Set("Location", a.config.Domains.Base.String()+Prefix+"/bulk/"+string(job.ID))
	}
	return reply(c, job, err)
}

// bulkFilterSchema describes a bulk.Filter as JSON, which its fields do not.
type bulkFilterSchema struct{}

// Schema implements huma.SchemaProvider.
func (bulkFilterSchema) Schema(registry huma.Registry) *huma.Schema {
	schema := shareFilterSchema{}.Schema(registry)
	schema.Properties["ids"] = &huma.Schema{
		Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}, Description: "Only links with one of these ids, at most 1,000",
	}
	return schema
}
