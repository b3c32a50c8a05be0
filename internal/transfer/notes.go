package transfer

import (
	"fmt"
	"strings"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
)

// addNotes tells in the report what did not carry over as it was.
func (im *importer) addNotes() {
	notes := append([]string{}, im.file.Notes...)
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	addDomain, keepPaths := `run "hop domain add HOST"`, "give --base-url the old sub-path"
	if im.byEditor() {
		addDomain, keepPaths = "ask an admin to add it as a domain", "ask an admin"
	}
	note(len(im.newWorkspaces) > 0, "new workspaces, which are not open and have no members yet: %s",
		text.Ellipsize(strings.Join(im.newWorkspaces, ", "), maxProblemText))
	note(len(im.unknownHosts) > 0, "links on %s go to the default domain; to keep a host's codes apart, %s before the import",
		strings.Join(im.unknownHosts, ", "), addDomain)
	note(im.movedPaths > 0, "old short URLs whose path is not the link's here: %d, the first %s, which becomes %s; to keep them, %s",
		im.movedPaths, fault.Quote(im.firstMoved.path), fault.Quote(im.cfg.Domains.Base.Path+"/"+im.firstMoved.Text), keepPaths)
	note(im.newCodes > 0, `rows without a code, which get a generated one: %d; "hop list" shows them`, im.newCodes)
	note(im.lostPasswords > 0, "links that are disabled because the file lacks their password: %d; set a new one and enable them",
		im.lostPasswords)
	note(im.lostQuarantines > 0, "links that are disabled because the file gives them as quarantined: %d", im.lostQuarantines)
	note(im.lostRules > 0, "links whose redirect rules are not in the file, and which send everyone to their main destination: %d",
		im.lostRules)
	note(im.skippedRevisions, "the links' past versions are left out, because only an admin may import them")
	im.report.Notes = notes
}
