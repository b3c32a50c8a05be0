// Package localpath keeps a URL from being taken for the name of a file.
package localpath

import (
	"regexp"

	"hop/internal/platform/fault"
)

// scheme also matches after a directory and with a single slash, because
// filepath.Join turns s3://bucket into /etc/hop/s3:/bucket. One letter is a Windows drive.
// Backup tools also write some schemes without a slash, as in s3:bucket.
var scheme = regexp.MustCompile(`(?i)(?:^\s*|[/\\])([a-z][a-z0-9+.-]+):[/\\]|^\s*(s3|gs|b2|azure|sftp|rclone|file):`)

// Check returns a fault.Invalid if path is a URL, such as s3://bucket/hop.
// The message shows only the scheme, since a URL can hold a password.
func Check(path string) error {
	match := scheme.FindStringSubmatch(path)
	if match == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%s://… is a URL, but hop needs a path on this machine here", match[1]+match[2])
}
