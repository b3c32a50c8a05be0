//go:build !unix

package doctor

func (*Files) checkPermissions() []Finding {
	return []Finding{check("permissions").finds(Skipped, "Access control lists are not examined.")}
}
