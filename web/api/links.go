package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

const maxIdempotencyKey = 255

var (
	domainParam      = query("domain", "The link's domain, if it is not the default one")
	withinParam      = query("workspace", "Only this workspace; empty for the caller's personal links")
	ifMatchParam     = header("If-Match", "The ETag of the version that the change is meant for")
	idempotencyParam = header("Idempotency-Key", "Makes a repeat within 24 hours give the first answer")
)

// batch asks for several links at once.
type batch struct {
	Links []links.Draft `json:"links" maxItems:"1000"`
}

// BatchResults has one result for each link asked for, in order.
type BatchResults struct {
	Results []BatchResult `json:"results"`
}

// BatchResult has either a link or an error.
type BatchResult struct {
	Link  *links.Link `json:"link,omitempty"`
	Error *Problem    `json:"error,omitempty"`
}

// NewCode is one more alias for a link.
type NewCode struct {
	Alias string `json:"alias"`
}

// tags lists the tags in use.
type tags struct {
	Tags []store.TagCount `json:"tags"`
}

func (a *API) linkRoutes() []route {
	const group = "Links"
	link := jsonOf[links.Link]()
	return []route{{
		method: http.MethodPost, path: "/links", id: "createLink", group: group, summary: "Create a link",
		notes:  "The status is 200 when reuse found a link. With --public, a plain link needs no token.",
		open:   a.config.Public,
		params: []param{idempotencyParam}, body: jsonOf[links.Draft](), reply: link, status: http.StatusCreated, serve: a.createLink,
	}, {
		method: http.MethodPost, path: "/batch", id: "createLinks", group: group, summary: "Create up to 1,000 links",
		notes:  "A bad link gets an error in its place, and stops no other.",
		params: []param{idempotencyParam}, body: jsonOf[batch](), reply: jsonOf[BatchResults](), serve: a.createLinks,
	}, {
		method: http.MethodGet, path: "/links", id: "listLinks", group: group, summary: "List and search links",
		params: selectionParams(
			query("sort", "newest (the default), oldest or clicks"),
			query("limit", "From 1 to 1,000; 50 by default"), query("cursor", "The next of the page before"),
		),
		reply: jsonOf[links.Page](), serve: a.listLinks,
	}, {
		method: http.MethodGet, path: "/links/{code}", id: "getLink", group: group, summary: "Read a link",
		params: []param{domainParam}, reply: link, serve: func(c *call) error { return c.replyLink(a.links.Get(c.ctx, c.caller, c.ref())) },
	}, {
		method: http.MethodPatch, path: "/links/{code}", id: "editLink", group: group, summary: "Edit, rename, move, disable or bring back a link",
		notes:  "The body is a JSON merge patch: what it leaves out stays, and null clears.",
		params: []param{domainParam, ifMatchParam}, body: jsonOf[links.Edit](), reply: link, serve: a.editLink,
	}, {
		method: http.MethodDelete, path: "/links/{code}", id: "deleteLink", group: group, summary: "Delete a link",
		notes:  "Its codes answer 410, and are never given to another link.",
		params: []param{domainParam, ifMatchParam, query("purge", "true also erases the destination, history and statistics, for good")},
		serve:  a.deleteLink,
	}, {
		method: http.MethodPost, path: "/links/{code}/codes", id: "addCode", group: group, summary: "Give a link one more code",
		params: []param{domainParam}, body: jsonOf[NewCode](), reply: link, serve: a.addCode,
	}, {
		method: http.MethodGet, path: "/tags", id: "listTags", group: group, summary: "List the tags in use",
		params: []param{withinParam}, reply: jsonOf[tags](), serve: func(c *call) error {
			counts, err := a.links.Tags(c.ctx, c.caller, c.within())
			return reply(c, tags{counts}, err)
		},
	}}
}

// ref is the link that the route's path names.
func (c *call) ref() links.Ref {
	return links.Ref{Domain: c.query("domain"), Code: c.r.PathValue("code")}
}

// within is the part of the caller's links that withinParam picks.
func (c *call) within() links.Within {
	name := store.Workspace(c.query("workspace"))
	return links.Within{Workspace: name, Personal: name == "" && c.params.Has("workspace")}
}

func (c *call) replyLink(link links.Link, err error) error {
	if err == nil {
		c.w.Header().Set("ETag", `"`+strconv.FormatUint(link.Version, 10)+`"`)
	}
	return reply(c, link, err)
}

// version is the one that If-Match asks for. A proxy that compresses may have made the ETag weak.
func (c *call) version() (uint64, error) {
	tag := c.r.Header.Get("If-Match")
	if tag == "" || tag == "*" {
		return links.AnyVersion, nil
	}
	version, err := strconv.ParseUint(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), 10, 64)
	if err != nil || version == links.AnyVersion {
		return 0, fault.New(fault.PreconditionFailed, `If-Match must be one ETag of the link, such as "3"`)
	}
	return version, nil
}

func (c *call) idempotency(body []byte) (links.Idempotency, error) {
	key := c.r.Header.Get("Idempotency-Key")
	if len(key) > maxIdempotencyKey {
		return links.Idempotency{}, fault.New(fault.Invalid, "the Idempotency-Key is %d bytes long, and the limit is %d", len(key), maxIdempotencyKey)
	}
	if key == "" {
		return links.Idempotency{}, nil
	}
	return links.Idempotency{Key: key, Request: c.r.Pattern + canonical(body)}, nil
}

func (a *API) createLink(c *call) error {
	body, err := c.body(maxBody)
	if err != nil {
		return err
	}
	draft, err := decode[links.Draft](body)
	if err != nil {
		return err
	}
	key, err := c.idempotency(body)
	if err != nil {
		return err
	}
	link, reused, err := a.links.Create(c.ctx, c.caller, draft, key)
	if reused {
		c.status = http.StatusOK
	} else if err == nil && c.caller.SignedIn() {
		c.w.Header().Set("Location", a.config.Domains.Base.String()+linkPath(link.Ref()))
	}
	return c.replyLink(link, err)
}

// linkPath returns the path and query of a link's route.
func linkPath(ref links.Ref) string {
	path := Prefix + "/links/" + url.PathEscape(ref.Code)
	if ref.Domain != "" {
		path += "?domain=" + url.QueryEscape(ref.Domain)
	}
	return path
}

func (a *API) createLinks(c *call) error {
	body, err := c.body(maxBatchBody)
	if err != nil {
		return err
	}
	asked, err := decode[struct {
		Links []json.RawMessage `json:"links"`
	}](body)
	switch {
	case err != nil:
		return err
	case asked.Links == nil:
		return fault.New(fault.Invalid, `the body must look like {"links":[{"url":"https://example.com"}]}`).In("links")
	}
	key, err := c.idempotency(body)
	if err != nil {
		return err
	}

	results := make([]BatchResult, len(asked.Links))
	var drafts []links.Draft
	var places []*BatchResult
	for i, text := range asked.Links {
		if len(text) > maxBody<<20 {
			results[i] = Refusal(fault.New(fault.TooLarge, "the link is larger than the limit of %d MiB", maxBody))
		} else if draft, err := decode[links.Draft](text); err != nil {
			results[i] = Refusal(err)
		} else {
			drafts, places = append(drafts, draft), append(places, &results[i])
		}
	}
	created, err := a.links.CreateAll(c.ctx, c.caller, drafts, key)
	for i, result := range created {
		places[i].Link = result.Link
		if result.Err != nil {
			places[i].Error = problemOf(result.Err)
		}
	}
	return reply(c, BatchResults{results}, err)
}

func (a *API) listLinks(c *call) error {
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	selection, err := c.selection(links.ParseSearch)
	if err != nil {
		return err
	}
	filter := links.Filter{Selection: selection, Sort: c.query("sort"), Limit: limit, Cursor: c.query("cursor")}
	page, err := a.links.List(c.ctx, c.caller, filter)
	return reply(c, page, err)
}

func (a *API) editLink(c *call) error {
	version, err := c.version()
	if err != nil {
		return err
	}
	patch, err := c.body(maxBody)
	if err != nil {
		return err
	}
	given, err := decode[map[string]json.RawMessage](patch)
	if err != nil {
		return err
	}
	return c.replyLink(a.links.Update(c.ctx, c.caller, c.ref(), version, func(e *links.Edit) error {
		err := mergePatch(e, patch)
		if string(given["password"]) == "null" {
			e.Password = new("")
		}
		return err
	}))
}

func (a *API) deleteLink(c *call) error {
	version, err := c.version()
	if err != nil {
		return err
	}
	purge, err := c.flag("purge")
	if err != nil {
		return err
	}
	if purge {
		return c.done(a.links.Purge(c.ctx, c.caller, c.ref(), version))
	}
	_, err = a.links.SetStatus(c.ctx, c.caller, c.ref(), version, store.StatusDeleted)
	return c.done(err)
}

func (a *API) addCode(c *call) error {
	code, err := read[NewCode](c)
	if err != nil {
		return err
	}
	return c.replyLink(a.links.AddCode(c.ctx, c.caller, c.ref(), code.Alias))
}
