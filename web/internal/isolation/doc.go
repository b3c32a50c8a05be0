// Package isolation holds only tests. They call every route of the API, the
// dashboard and the old clients' APIs as people outside a workspace, and look
// for any trace of that workspace. A new route needs a row in routes_test.go.
package isolation
