package api

import (
	"net/http"

	"hop/internal/platform/fault"
	"hop/internal/ratelimit"
)

const problemMedia = "application/problem+json"

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Type   string     `json:"type"`
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Code   fault.Code `json:"code" doc:"The stable name of the kind of error"`
	Detail string     `json:"detail"`
	Field  string     `json:"field,omitempty" doc:"The input at fault"`
}

func problemOf(err *fault.Error) *Problem {
	status := err.Code.Status()
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: err.Code, Detail: err.Detail, Field: err.Field}
}

// WriteProblem answers with an error.
func WriteProblem(w http.ResponseWriter, err *fault.Error) { WriteProblemAs(w, err.Code.Status(), err) }

// WriteProblemAs answers with an error, under another status than its code's.
func WriteProblemAs(w http.ResponseWriter, status int, err *fault.Error) {
	if err.Code == fault.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if err.RetryAfter > 0 {
		w.Header().Set("Retry-After", ratelimit.RetryAfter(err.RetryAfter))
	}
	problem := problemOf(err)
	problem.Status, problem.Title = status, http.StatusText(status)
	writeJSON(w, status, problemMedia, problem)
}

// Refusal is the result of a link of a batch that cannot be created.
func Refusal(err error) BatchResult { return BatchResult{Error: problemOf(fault.From(err))} }
