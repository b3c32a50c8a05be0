// Package pages keeps the old names of the pages that visitors see.
//
// Deprecated: Use hop/redirect/pages.
package pages

import "hop/redirect/pages"

// These types are documented in hop/redirect/pages.
type (
	Page        = pages.Page
	Message     = pages.Message
	Form        = pages.Form
	About       = pages.About
	Destination = pages.Destination
)
