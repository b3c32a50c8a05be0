package dashboard

// Routes lists every page and action.
func (d *Dashboard) Routes() []Route { return d.table }
