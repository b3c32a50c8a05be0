package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"hop/analytics"
)

// filterFlags adds a flag for each dimension. The function that it returns gives
// their values by the names of the query parameters.
func filterFlags(cmd *cobra.Command) func() map[string]string {
	values := map[string]*string{}
	for _, d := range analytics.Dimensions() {
		values[d.Filter] = cmd.Flags().String(d.Flag(), "", "count only this `"+strings.ToUpper(d.Flag())+"`")
	}
	return func() map[string]string {
		query := map[string]string{}
		for name, value := range values {
			query[name] = *value
		}
		return query
	}
}
