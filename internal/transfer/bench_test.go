package transfer

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkImport(b *testing.B) {
	var file strings.Builder
	file.WriteString("keyword,url,title,timestamp,ip,clicks\n")
	const rows = 50_000
	for i := range rows {
		fmt.Fprintf(&file, "k%x,https://example.com/articles/%d?utm_source=print,Article %d,2024-01-31 10:00:00,192.0.2.1,%d\n", i*7919, i, i, i%100)
	}
	for b.Loop() {
		empty(b).load(file.String(), rows, 0, 0)
	}
	b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
}
