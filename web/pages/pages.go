// Package pages keeps the old names of the pages that visitors see.
//
// Deprecated: Use hop/redirect/pages.
package pages

import "hop/redirect/pages"

// Page is [pages.Page].
type Page = pages.Page

// Message is [pages.Message].
type Message = pages.Message

// Form is [pages.Form].
type Form = pages.Form

// About is [pages.About].
type About = pages.About

// Destination is [pages.Destination].
type Destination = pages.Destination
