//go:build !unix

package doctor

func (*Files) checkPermissions() []Finding {
	return []Finding{check("permissions").result(Skipped, "Access control lists are not examined.")}
}
