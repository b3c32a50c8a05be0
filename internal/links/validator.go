package links

import (
	"errors"
	"slices"

	"hop/internal/platform/fault"
)

// maxOtherErrors bounds the bad fields that are reported besides the first.
const maxOtherErrors = 50

// validator checks one field after another, and goes on after a bad one.
type validator struct {
	*Service
	// known lists the destinations that the link had before. They are not
	// checked again, so that a link whose destination has since been blocked
	// can still be disabled or corrected.
	known []string
	// err is the first error. Those of other fields are in its Others.
	err error
}

// fail notes an error, which may be nil. It keeps only the first of each field.
func (c *validator) fail(err error) {
	if c.err == nil {
		c.err = err
		return
	}
	var first, next *fault.Error
	if !errors.As(c.err, &first) || !errors.As(err, &next) || len(first.Others) >= maxOtherErrors {
		return
	}
	sameField := func(e *fault.Error) bool { return e.Field == next.Field }
	if !sameField(first) && !slices.ContainsFunc(first.Others, sameField) {
		first.Others = append(first.Others, next)
	}
}

func (c *validator) refuse(field, format string, args ...any) {
	c.fail(fault.New(fault.Invalid, format, args...).In(field))
}
