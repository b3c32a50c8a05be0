package localpath

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for path, isURL := range map[string]bool{
		"s3://bucket/hop": true, "S3://bucket": true, "/etc/hop/s3:/bucket/hop": true, "file:///var/hop": true,
		"sftp://ann:hunter2@example.com/hop": true,
		"":                                   false, "-": false, "hop.backup": false, "/var/backups/hop": false, `C:\backups`: false, "C:/backups": false,
		"s3:bucket/hop": true, " https://example.com/a.csv": true,
		"backups/2026-01-31T10:00/hop.backup": false,
	} {
		err := Check(path)
		if (err != nil) != isURL || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", path, err)
		}
	}
}
