package api

import (
	"cmp"
	"net/http"
	"reflect"
)

// route is one operation: what serves it, and what the OpenAPI document says of it.
type route struct {
	// path is below Prefix.
	method, path string
	// id is the operation's id, and group the heading under which it is listed.
	id, group, summary string
	// notes is any further description.
	notes string
	// open lets a request without a token reach serve, as an anonymous caller.
	open bool
	// params must hold every query parameter that serve reads.
	params      []param
	body, reply content
	// status is that of success. It defaults to 200, or 204 without a reply.
	status int
	serve  func(*call) error
}

func (r *route) success() int {
	if r.reply.media == "" {
		return cmp.Or(r.status, http.StatusNoContent)
	}
	return cmp.Or(r.status, http.StatusOK)
}

// content describes a body. The zero value is none.
type content struct {
	media  string
	schema reflect.Type
	// optional lets a request leave the body out.
	optional bool
}

const jsonMedia = "application/json"

func jsonOf[T any]() content { return content{media: jsonMedia, schema: reflect.TypeFor[T]()} }

// optionalJSONOf describes a body that is read with readOptional.
func optionalJSONOf[T any]() content {
	body := jsonOf[T]()
	body.optional = true
	return body
}

// param is a query parameter or a header. Those in the path are found there.
type param struct {
	in, name, about string
}

func query(name, about string) param  { return param{in: "query", name: name, about: about} }
func header(name, about string) param { return param{in: "header", name: name, about: about} }
