package links

import "hop/internal/platform/fault"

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
func (c *validator) fail(err error) { c.err = fault.Join(c.err, err) }

func (c *validator) refuse(field, format string, args ...any) {
	c.fail(fault.New(fault.Invalid, format, args...).In(field))
}
