package main

import (
	"cmp"
	"fmt"
	"net/mail"
	"strings"
)

// maintainer names whoever builds the package. As for Debian's own tools, that
// is DEBFULLNAME and DEBEMAIL, which may hold the name too. What they leave out
// comes from the identity that git would give a commit.
func maintainer(getenv func(string) string, gitIdentity func() (string, error)) (string, error) {
	const advice = "a Debian package names its maintainer, so set DEBFULLNAME and DEBEMAIL, or git's user.name and user.email"
	name, address := getenv("DEBFULLNAME"), getenv("DEBEMAIL")
	fill := func(identity string) {
		if lead, rest, ok := strings.Cut(identity, "<"); ok {
			inner, _, _ := strings.Cut(rest, ">")
			name, address = cmp.Or(name, strings.TrimSpace(lead)), cmp.Or(address, inner)
		}
	}
	if both := address; strings.Contains(both, "<") {
		address = ""
		fill(both)
	}
	if name == "" || address == "" {
		identity, err := gitIdentity()
		if err != nil {
			return "", fmt.Errorf("%s: %w", advice, err)
		}
		fill(identity)
	}
	field := name + " <" + address + ">"
	if _, err := mail.ParseAddress("<" + address + ">"); err != nil || name == "" || strings.ContainsAny(name, "<>\r\n") {
		return "", fmt.Errorf("%q is not a name and an address; %s", field, advice)
	}
	return field, nil
}

func gitIdentity() (string, error) {
	out, err := output(nil, "git", "var", "GIT_AUTHOR_IDENT")
	return string(out), err
}
