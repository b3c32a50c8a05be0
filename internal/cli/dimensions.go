package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"hop/analytics"
)

// reportFlags is queryFlags with a further flag for each dimension, and the local zone by default.
func (p *program) reportFlags(cmd *cobra.Command, usages map[string]string) func() map[string]string {
	own, filters := queryFlags(cmd, usages), map[string]*string{}
	for _, d := range analytics.Dimensions() {
		filters[d.Filter] = cmd.Flags().String(d.Flag(), "", "count only this `"+strings.ToUpper(d.Flag())+"`")
	}
	return func() map[string]string {
		query := own()
		for name, value := range filters {
			query[name] = *value
		}
		query["tz"] = cmp.Or(query["tz"], p.localZone())
		return query
	}
}
