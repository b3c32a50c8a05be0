package conversions_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/reports/conversions"
	"hop/internal/server/servertest"
)

var conversionCount = flag.Int("conversions", 20_000, "the number of conversions in BenchmarkConversions")

// BenchmarkConversions has 16 shops report sales on 200 links at once, and then times reports on them.
func BenchmarkConversions(b *testing.B) {
	const links, shops = 200, 16
	for _, backEnd := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(backEnd), func(b *testing.B) {
			hop := backEnd.Start(b)
			for i := range links {
				hop.Create(fmt.Sprintf(`{"alias": "n%d", %s}`, i, shop))
			}
			ids := make([]string, *conversionCount)
			for i := range ids {
				ids[i] = click(b, hop, fmt.Sprint("/n", i%links))
			}
			began := time.Now()
			failed := servertest.Parallel(shops, func(shop int) (err error) {
				for i := shop; i < len(ids) && err == nil; i += shops {
					sale := conversions.Draft{ExternalID: fmt.Sprint(i), Amount: new(conversions.Amount(4900)), Currency: "EUR"}
					sale.Goal = conversions.Goal{ClickID: ids[i], Name: "purchase"}
					_, _, err = hop.Conversions.Report(b.Context(), access.Local(), sale)
				}
				return err
			})
			if failed[nil] != shops {
				b.Fatal(failed)
			}
			b.ReportMetric(float64(len(ids))/time.Since(began).Seconds(), "stored/s")
			for name, path := range map[string]string{"all": "/stats", "link": "/links/n0/stats"} {
				began = time.Now()
				stats(hop.Client, path)
				b.ReportMetric(time.Since(began).Seconds()*1000, name+"-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
