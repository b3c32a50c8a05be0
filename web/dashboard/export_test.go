package dashboard

// Routes lists every page and action.
func (d *Dashboard) Routes() []endpoint { return d.table }
